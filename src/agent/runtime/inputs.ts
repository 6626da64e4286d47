import type { SignedIn } from "../../ports/accounts.js";
import type { Address } from "../../ports/events.js";
import type { AssistantMessage } from "../../ports/model.js";
import type { ModelCall } from "../../ports/observer.js";
import type { JournalChange } from "../../ports/store.js";
import type { Need } from "../../ports/suspension.js";
import type { Arguments, ToolResult } from "../../ports/tools.js";
import type { AlertForwarded, AlertRaised, Announced } from "../alerts/state.js";
import type { AuditRecord } from "../calls/audit.js";
import type { Review } from "../calls/state.js";
import type { DeliveryOutcome } from "../delivery/state.js";
import type { GrantRevoked } from "../grants/state.js";
import type { Explanation } from "../models/failures.js";
import type { ScheduleChange } from "../schedules/state.js";
import type { Wait } from "../turn/state.js";
import type { ReceivedEvent, ResolvedEvent } from "./events.js";

/** What waits in an inbox. A write's result comes this way when its worker can no longer commit. */
export type StoredEvent = ReceivedEvent | CallFinished | InternalEvent;

/** Everything that can change a conversation. */
export type Input = ResolvedEvent | InternalEvent | Outcome;

/** These need no look-up. */
type InternalEvent = ScheduleChange | GrantRevoked | SignedIn | AlertRaised | Announced | Retracted | Noted;

export interface Retracted {
  type: "retracted";
  /** Absent if the whole thread was deleted. */
  messageKey?: string;
}

/** Something that was posted here from elsewhere, for the model to read with the next message. */
export interface Noted {
  type: "noted";
  key: string;
  /** Already quoted. */
  text: string;
  exposure?: string[];
}

/** A call that the model or a `run` command asks for, after validation. */
export type Proposal = { requestId?: string; tool: string } & (Arguments | { problem: string });

export interface Replied {
  type: "replied";
  turnId: string;
  message: AssistantMessage;
  /** It reached the length limit. */
  truncated?: boolean;
  proposals: Proposal[];
  modelMs: number;
  modelCalls?: ModelCall[];
  /** Said after the reply, such as that images were left out. */
  notices: string[];
  /** Of all that the model was given. */
  exposure?: string[];
}

export interface AccountUsed {
  type: "account_used";
  turnId: string;
  server: string;
  privateAddress: Address;
}

export type ModelFailed = { type: "model_failed"; turnId: string; modelCalls?: ModelCall[] } & Explanation;

export interface CallReviewed {
  type: "call_reviewed";
  callId: string;
  round: number;
  review: Review;
}

export interface CallStarted {
  type: "call_started";
  callId: string;
  attemptId: string;
  /** From a moment ago. */
  review?: Review;
}

export interface CallFinished {
  type: "call_finished";
  callId: string;
  /** Only writes have attempts. */
  attemptId?: string;
  startedAt?: number;
  result: ToolResult;
  /** It did not start, because the record of its attempt did not reach a replica. */
  unreplicated?: boolean;
  /** It is from a person's own account, and is encrypted if it has to go by the inbox. */
  isSealed?: boolean;
}

export interface CommandReply {
  markdown: string;
  /** For the requester's eyes alone. */
  whisper?: boolean;
  journals?: JournalChange[];
  /** The conversations whose history is to be cleared. */
  clears?: string[];
}

/** What a worker reports about the work it was given, or about itself. */
export type Outcome =
  | Replied
  | ModelFailed
  | { type: "waiting"; turnId: string; on: Wait }
  | { type: "access_lost"; turnId: string; refusal: string }
  | { type: "preview_wanted"; turnId: string }
  | CallReviewed
  | CallStarted
  | { type: "claims_released"; callId: string }
  /** Until it has run long enough to be worth showing, with no time. */
  | { type: "call_running"; callId: string; elapsedMs?: number; progress?: string }
  /** A running call has a question, and keeps its attempt open for the answer. */
  | { type: "call_asks"; callId: string; need: Need }
  | AccountUsed
  | HelperStep
  | CallFinished
  | ({ type: "command_done"; turnId: string } & CommandReply)
  | DeliveryOutcome
  | { type: "fired"; firingKey: string }
  | AlertForwarded
  /** A worker begins a step. */
  | { type: "resumed" }
  /** A piece of work threw, or these events could not be applied. */
  | { type: "crashed"; dropped: ResolvedEvent[] }
  /** Changes nothing, but forces a commit, which proves that this worker is still in charge. */
  | { type: "still_here" }
  /** The worker is shutting down and has nothing in flight. */
  | { type: "left" };

export const isFromPlatform = <Event extends StoredEvent | Input>(
  event: Event,
): event is Extract<Event, { receivedAt: number }> => "receivedAt" in event;

export interface HelperStep {
  type: "helper_step";
  turnId: string;
  callId: string;
  /** What it wants next. All of it is granted, or none. */
  wanted: { steps: number; calls: number };
  /** What it has done since its last step. */
  modelMs: number;
  modelCalls: ModelCall[];
  audit: AuditRecord[];
}
