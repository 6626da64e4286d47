import type { JsonObject } from "../../ports/json.js";
import type { CallOutcome } from "../calls/audit.js";

export interface Plan {
  /** The outbox key of its checklist. */
  key: string;
  /** The platform refused the checklist, so it is not sent again. */
  undeliverable?: boolean;
  title: string;
  steps: PlanStep[];
}

export interface PlanStep {
  id: string;
  purpose: string;
  dependsOn: string[];
  tool?: string;
  /** With these, it runs without the model. */
  args?: JsonObject;
  fingerprint?: string;
  status: "pending" | "done" | "failed" | "skipped";
  /** The call that is carrying it out. */
  callId?: string;
  /** How it failed. */
  outcome?: CallOutcome;
}
