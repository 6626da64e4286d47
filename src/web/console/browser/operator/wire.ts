// The answers of the operator's routes. As in ../wire.ts, only types may cross.
import type { waitingApprovals } from "../../../operator/approvals.js";
import type { auditPage } from "../../../operator/audit.js";
import type { showPlace } from "../../../operator/places.js";
import type { findRequests } from "../../../operator/requests.js";
import type { timelineOf } from "../../../operator/timelines.js";
import type { tokenUse } from "../../../operator/usage.js";

export type { AuditRecord, CALL_OUTCOMES } from "../../../../agent/index.js";
export type { Check, HealthReport, Replica } from "../../../operator/health/report.js";
export type { STATE_FILTERS } from "../../../operator/requests.js";
export type { UsageRow } from "../../../operator/usage.js";

export type Place = ReturnType<typeof showPlace>;
export type Approvals = Awaited<ReturnType<typeof waitingApprovals>>;
export type Audit = Awaited<ReturnType<typeof auditPage>>;
export type Requests = Awaited<ReturnType<typeof findRequests>>;
export type Timeline = Awaited<ReturnType<typeof timelineOf>>;
export type Usage = Awaited<ReturnType<typeof tokenUse>>;
