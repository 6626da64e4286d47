// The answers of the operator's routes. As in ../wire.ts, only types may cross.
import type { recentConversations, timelineOf, tokenUse, waitingApprovals } from "../../../http/reports.js";

export type { AuditRecord, CALL_OUTCOMES, VOTE_WORDS } from "../../../../agent/index.js";
export type { HealthReport } from "../../../http/reports.js";

export type Approvals = Awaited<ReturnType<typeof waitingApprovals>>;
export type ConversationSummary = Awaited<ReturnType<typeof recentConversations>>[number];
export type Place = ConversationSummary["place"];
export type TimelineEvent = Awaited<ReturnType<typeof timelineOf>>[number];
export type Usage = Awaited<ReturnType<typeof tokenUse>>;
