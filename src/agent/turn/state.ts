import type { Address, Place } from "../../ports/events.js";
import type { ModelMessage } from "../../ports/model.js";
import type { Member } from "../../ports/tools.js";
import type { WorkingSet } from "../../ports/working-set.js";
import type { CallOutcome } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import type { Command } from "../commands/parse.js";
import type { Forerunner } from "../intents/state.js";
import type { Plan } from "../plans/state.js";
import type { Timeline } from "../timeline/state.js";

type EndState = "completed" | "failed" | "cancelled";

export type TurnState = "running" | "waiting_for_input" | "waiting_for_approval" | EndState;

export type Wait = "model" | "tools" | "replica";

/** Whose words a user message holds: the requester's, a copy of theirs from another turn, or a tool's or Errand's. */
export type Origin = "request" | "aside" | "result";
export type TurnMessage = ModelMessage & { origin?: Origin };

/** One message to Errand. */
export interface Request {
  id: string;
  requester: Member;
  place: Place;
  address: Address;
  /** A schedule or another app made it. */
  unattended?: boolean;
  /** The group of alerts that made it. Where no thread can be made, several share a conversation. */
  groupId?: string;
  /** The operator's, for an app's post. */
  instructions?: string;
  /** The outside text in its context. Absent only in what release 0.1 stored. */
  exposure?: string[];
  text: string;
  /** The text as the model gets it, with its author and time. */
  quoted: string;
  /** Its attachments, on the working set. */
  fileIds: string[];
}

export interface Turn extends Omit<Request, "quoted" | "fileIds"> {
  state: TurnState;
  openedAt: number;
  /** False while it queues behind an earlier running turn. */
  begun: boolean;
  /** Code carries it out, without the model. */
  command?: Command;
  /** The transcript so far, without the results of `calls`. */
  messages: TurnMessage[];
  /** Sent by the requester while the turn was busy. */
  unread: Request[];
  /** What the requester has sent since and is answered elsewhere, quoted. It may correct this request. */
  asides: string[];
  /** The calls of the latest model reply, until all of them are done. */
  calls: Call[];
  used: { steps: number; calls: number; modelMs: number; keys: number };
  /** One line for each write that did or may have run. */
  actions: string[];
  /** The digest of each of those. */
  writes?: string[];
  /** Set once it uses its requester's own account. With a `publicAddress`, it has left that for the private one. */
  account?: { privateAddress: Address; publicAddress?: Address };
  /** What it has added to the working set since it became private. */
  workingSet?: WorkingSet;
  /** It is a helper's copy, which is never stored. */
  isHelper?: boolean;
  forerunners?: Forerunner[];
  /** The call whose Undo began it. If that was pressed in an approvers' channel, it is answered there. */
  undoes?: {
    callId: string;
    brief: string;
    routed: boolean /** Set if it may have run. */;
    outcome?: CallOutcome;
  };
  /** The facts that it saved or recalled. Its words are remembered only for as long as those are. */
  factIds?: string[];
  /** Its words are not kept: history was cleared meanwhile, they may repeat a forgotten fact, or a filter refused them. */
  forgot?: boolean;
  plan?: Plan;
  timeline?: Timeline;
  /** The later messages that it has taken in. */
  joinedIds?: string[];
  /** Files on the working set that the model is shown as images. */
  imageIds?: string[];
  /** The sources that its searches found. Empty if it searched in vain. */
  found?: string[];
  /** The waits that the requester has been told of. */
  announced?: Wait[];
  /** It has been halted, and ends like this as soon as its started write has. */
  ending?: Ending;
}

/** All that a command which only reads needs to know of its request. */
export type Asker = Pick<Turn, "id" | "requester" | "place" | "address">;

export interface Ending {
  state: EndState;
  /** For the log and for the model's later reading. */
  code: string;
  /** What the requester is told, if they have not been already. */
  notice?: string;
}

/** The model has yet to read something that the requester wrote, so no new write may start. */
export const hasNews = ({ unread, asides }: Turn): boolean => unread.length + asides.length > 0;

/** The outbox key of the text that the turn's next model call writes. */
export function replyKey(turn: Turn): string {
  return `${turn.id}.r${turn.used.steps}`;
}

/** As models and journals get them. */
export function withoutOrigins(messages: TurnMessage[]): ModelMessage[] {
  return messages.map(({ origin: _origin, ...message }) => message);
}

/** Those words belong to their own turn, and are remembered or forgotten with it. */
export function withoutAsides(messages: TurnMessage[]): ModelMessage[] {
  return withoutOrigins(messages.filter(({ origin }) => origin !== "aside"));
}

/** In a channel, it has read its requester's own account, and speaks to them alone. */
export const isPrivate = ({ account }: Pick<Turn, "account">): boolean =>
  account?.publicAddress !== undefined;

/** Where it was asked. */
export const threadOf = ({ account, address }: Pick<Turn, "account" | "address">): Address =>
  account?.publicAddress ?? address;
