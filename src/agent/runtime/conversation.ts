import type { AuditRecord, CallOutcome } from "../calls/audit.js";
import type { Command } from "../commands/parse.js";
import { emptyDesk } from "../memory/working-set.js";
import type { Heard } from "./events.js";
import type { Content } from "../../ports/content.js";
import type { Desk } from "../../ports/working-set.js";
import type { Address, Person, Place } from "../../ports/events.js";
import type { JsonObject } from "../../ports/json.js";
import type { ModelMessage } from "../../ports/model.js";
import { FORMAT_VERSION } from "../../ports/store.js";
import type { Member, Scope } from "../../ports/tools.js";

/** Everything unfinished in one thread or DM. What has finished lives in its history journal. */
export interface Conversation {
  version: typeof FORMAT_VERSION;
  /** Open turns, oldest first. */
  turns: Turn[];
  outbox: Letter[];
  /** People whose messages here are for Errand even without a mention. */
  listeningTo: string[];
  /** Someone has addressed Errand here, so it has read what came before. */
  joined: boolean;
  doubts: Doubt[];
  desk: Desk;
  /** Only a channel's clock has these two: see `clockOf`. */
  schedules: Schedule[];
  firings: Firing[];
  /** A worker has work in hand. Whoever loads this as true is taking over from one that died. */
  stepping: boolean;
  /** Take-overs since the last progress. */
  crashes: number;
}

export function newConversation(): Conversation {
  return {
    version: FORMAT_VERSION,
    turns: [],
    outbox: [],
    listeningTo: [],
    joined: false,
    doubts: [],
    desk: emptyDesk(),
    schedules: [],
    firings: [],
    stepping: false,
    crashes: 0,
  };
}

/** A write that ended while an attempt at it had no result. Repeating its tool needs approval. */
export interface Doubt {
  record: AuditRecord;
  attemptIds: string[];
  address: Address;
  /** Set if a person settled it. Repeats then need approval only until that turn ends. */
  turnId?: string;
  /** Repeats need no approval any more, but a late result is still reported. */
  waived: boolean;
}

export interface Schedule {
  id: string;
  /** A reminder is posted as it is. A task is a request to the model. */
  kind: "reminder" | "task";
  text: string;
  /** Absent if it fires once. */
  cron?: string;
  timeZone: string;
  nextAt: number;
  /** The keys of its latest firing's messages begin with this. */
  lastKey?: string;
  /** When it first fired since its last message that arrived. */
  unheardSince?: number;
  /** The call that made it. */
  callId: string;
  creator: Person;
  place: Place;
  address: Address;
}

/** A task that is due. It starts once its announcement, the letter with this key, has been posted. */
export interface Firing {
  key: string;
  schedule: Schedule;
  /** It runs in the thread where it was made, and not in a new one. */
  inPlace: boolean;
}

export type EndState = "completed" | "failed" | "cancelled";
export type TurnState = "running" | "waiting_for_input" | "waiting_for_approval" | EndState;

/** One message to Errand. */
export interface Request {
  id: string;
  requester: Member;
  place: Place;
  address: Address;
  /** A schedule or another app made it. */
  unattended?: boolean;
  /** The operator's, for an app's post. */
  instructions?: string;
  text: string;
  /** The text as the model gets it, with its author and time. */
  quoted: string;
  /** Its attachments, on the desk. */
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
  messages: ModelMessage[];
  /** Sent by the requester while the turn was busy. */
  unread: Request[];
  /** What the requester has sent since and is answered elsewhere, quoted. It may correct this request. */
  asides: string[];
  /** The calls of the latest model reply, until all of them are done. */
  calls: Call[];
  used: { steps: number; calls: number; modelMs: number; keys: number };
  /** One line for each write that did or may have run. */
  actions: string[];
  /** The facts that it saved or recalled. Its words are remembered only for as long as those are. */
  factIds?: string[];
  /** Its words are not kept: history was cleared meanwhile, they may repeat a forgotten fact, or a filter refused them. */
  forgot?: boolean;
  plan?: Plan;
  /** Files on the desk that the model is shown as images. */
  imageIds?: string[];
  /** The sources that its searches found. Empty if it searched in vain. */
  found?: string[];
  /** The requester knows that the model is busy. */
  toldOfQueue?: boolean;
  /** It has been halted, and ends like this as soon as its started write has. */
  ending?: Ending;
}

export interface Plan {
  /** The outbox key of its checklist. */
  key: string;
  /** The platform refused the checklist, so it is not sent again. */
  undeliverable?: boolean;
  title: string;
  steps: Step[];
}

export interface Step {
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

export interface Ending {
  state: EndState;
  /** For the log and for the model's later reading. */
  code: string;
  /** What the requester is told, if they have not been already. */
  notice?: string;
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

/** An open card. Its id is also its key in the outbox. */
export interface Interaction {
  id: string;
  kind: "question" | "approval" | "unknown";
  address: Address;
  /** It was posted to an approvers' channel. */
  routed: boolean;
  openedAt: number;
  /** Absent until it has been posted. */
  shownAt?: number;
  /** Typed approvals that came before that was known. */
  heldVotes?: Heard[];
  expiresAt: number;
  remindAt?: number;
  votes: Member[];
  /** Why the outcome is unknown, or a warning that this may be a repeat. */
  note?: string;
}

/** One reply, card or notice on its way out. It may take several platform messages. */
export interface Letter {
  key: string;
  to: Address;
  /** Undefined in a draft, and in a draft that is being taken back. */
  content: Content | undefined;
  /** A `draft` is being previewed. A `changed` letter has been sent, in an earlier version. */
  status: "draft" | "unsent" | "changed" | "sent";
  version: number;
  /** It will change again, so it stays in the outbox when sent. */
  keep: boolean;
  /** It began as a draft. */
  previewed?: boolean;
  /** For this person's eyes alone. */
  onlyFor?: string;
  /** The platform's ids of the parts that have been posted. */
  ids: string[];
  /** How many of them already show this version, so that a retry carries on from there. */
  finishedParts: number;
  /** The next part may have been posted without our learning its id. */
  unsure: boolean;
  createdAt: number;
  /** When the latest part was known to be posted, so that a search for the next cannot find that one. */
  lastPostedAt?: number;
  failures: number;
  failingSince?: number;
  retryAt?: number;
}

export interface OpenCard {
  turn: Turn;
  call: Call;
  interaction: Interaction;
}

export function openCards(turns: Turn[]): OpenCard[] {
  return turns.flatMap((turn) =>
    turn.calls.flatMap((call) => (call.interaction ? [{ turn, call, interaction: call.interaction }] : [])),
  );
}

/** The model has yet to read something that the requester wrote, so no new write may start. */
export const hasNews = ({ unread, asides }: Turn): boolean => unread.length + asides.length > 0;

/** The outbox key of the text that the turn's next model call writes. */
export function replyKey(turn: Turn): string {
  return `${turn.id}.r${turn.used.steps}`;
}

export function scopeOf({ requester, place, unattended }: Turn, { desk }: Conversation): Scope {
  return { requester, place, unattended, desk };
}
