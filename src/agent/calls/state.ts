import type { Address } from "../../ports/events.js";
import type { JsonObject } from "../../ports/json.js";
import type { Member } from "../../ports/tools.js";
import type { Interaction } from "../approvals/state.js";
import type { AuditRecord, CallOutcome } from "./audit.js";

/** A write that ended while an attempt at it had no result. Repeating its tool needs approval. */
export interface UnknownOutcome {
  record: AuditRecord;
  attemptIds: string[];
  address: Address;
  /** Set if a person settled it. Repeats then need approval only until that turn ends. */
  turnId?: string;
  /** Repeats need no approval any more, but a late result is still reported. */
  waived: boolean;
}

export interface Call {
  /** Given to the tool, and the same on every attempt. */
  id: string;
  /** The model's own id, by which it gets the result. Absent if code made the call. */
  requestId?: string;
  /** The plan step for which code made it. */
  stepId?: string;
  tool: string;
  /** Stored, shown and executed as this very JSON. */
  args: JsonObject;
  effect: "read" | "write";
  fingerprint: string;
  /** Kept here, since the tool may be gone by the time the call is audited. */
  secrets: string[];
  /** `waiting` and `unknown` have an `interaction`. Only writes are ever `started` or `unknown`. */
  state: "waiting" | "ready" | "started" | "unknown" | "done";
  interaction?: Interaction;
  /** Its card, once approved. That is shown anew if the call then ends otherwise than it says. */
  approved?: { interaction: Interaction; footer: string };
  approvers: Member[];
  /** Who denied it, or settled its unknown outcome. */
  decidedBy?: Member;
  /** Counts the times it was made ready again. */
  round: number;
  /** The latest attempt that did or may have run. */
  attemptId?: string;
  /** Attempts that were started and have no result. */
  unknownAttempts: string[];
  /** The result of one of those, which came while a newer attempt was running. */
  lateSuccess?: string;
  /** The outbox key of the message that shows its elapsed time. */
  progressKey?: string;
  requestedAt: number;
  startedAt?: number;
  result?: { outcome: CallOutcome; text: string };
}
