import type { Address } from "../../ports/events.js";
import type { JsonObject } from "../../ports/json.js";
import type { Answer, Need } from "../../ports/suspension.js";
import type { Arguments, Member } from "../../ports/tools.js";
import type { Interaction } from "../approvals/state.js";
import type { Grant } from "../grants/state.js";
import type { Standing } from "../intents/state.js";
import type { CallProgress } from "../timeline/state.js";
import type { AuditRecord, CallOutcome, Named, Vote } from "./audit.js";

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

/** What had to be looked up about a call, so that the gate and the card can be pure. */
export interface Review extends Standing {
  /** The rest is there, as a card needs. */
  isForCard?: boolean;
  preview?: Preview;
  /** An attempt of unknown outcome has been made since. */
  isOutdated?: boolean;
  /** The lines of the preview that differ from the version before. */
  changes?: string;
  /** Words for the values that are ids or cron lines. */
  glosses?: [value: string, words: string][];
  /** To the conversation, for a card that leaves it. */
  link?: string;
}

export interface Preview {
  /** Its start, or why it failed. */
  text: string;
  /** Of the whole. Absent if it failed. */
  digest?: string;
}

export interface Edit extends Arguments {
  by: Named;
  at: number;
  /** The version that it made. The arguments are those before. */
  version: number;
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
  /** What those were made from, if the schema changed a value. */
  given?: JsonObject;
  /** From the tool's `title`, once it has been reviewed. */
  title?: string;
  effect: "read" | "write";
  fingerprint: string;
  /** Kept here, since the tool may be gone by the time the call is audited. */
  secrets: string[];
  /** `waiting` and `unknown` have an `interaction`. Only writes are ever `started` or `unknown`. */
  state: "in_review" | "waiting" | "ready" | "started" | "unknown" | "done";
  interaction?: Interaction;
  /** Its card, once approved. That is shown anew if the call then ends otherwise than it says. */
  approved?: { interaction: Interaction; footer: string };
  approvers: Member[];
  /** The outside text that the model had read when it made this call. Never empty. */
  exposure?: string[];
  /** Its arguments or its result may hold what is its requester's alone. */
  isPrivate?: boolean;
  /** The id of the person whose own account it uses. */
  owner?: string;
  /** What it waits for from its requester. */
  need?: Need;
  /** To its latest need. */
  answer?: Answer;
  /** How many it has had. */
  needs?: number;
  /** For a helper: the setting that refused what it last asked for. */
  limitHit?: string;
  /** For a helper that has begun. Once `answering`, it has had its last step. */
  helper?: "working" | "answering";
  /** The call whose card asks for the sign-in that this one needs too. */
  signsInWith?: string;
  review?: Review;
  /** Why the gate asked. */
  reasons?: string[];
  /** Of its card, from 2 on. */
  version?: number;
  /** Why its card came back. From then on it cannot run without one. */
  askedAgain?: string;
  /** The ids of its latest earlier versions, so that a click on one can be told why it did not count. */
  formerCards?: string[];
  edits?: Edit[];
  /** All that were ever cast. */
  votes?: Vote[];
  /** The grant that it gave rise to, or ran under. */
  grant?: Pick<Grant, "id" | "by" | "expiresAt">;
  /** Who denied it, or settled its unknown outcome. */
  decidedBy?: Member;
  /** Counts the times that work on it began anew. */
  round: number;
  /** The latest attempt that did or may have run. */
  attemptId?: string;
  /** Attempts that were started and have no result. */
  unknownAttempts: string[];
  /** The result of one of those, which came while a newer attempt was running. */
  lateSuccess?: string;
  /** Once it has run for long, or has said how far it is. */
  progress?: CallProgress;
  requestedAt: number;
  startedAt?: number;
  result?: { outcome: CallOutcome; text: string };
}
