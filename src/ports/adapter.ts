import type { Card, Content, Form } from "./content.js";
import type { Address, Attachment, MessageEvent, Person, Place, PlatformEvent, Remark } from "./events.js";
import type { Home, Visitor } from "./home.js";

/** What the agent offers to an adapter. */
export interface Intake {
  /**
   * Resolves once the event is stored, is known to be a repeat, or is of no concern to Errand; only
   * then may the platform be acknowledged. Rejects, within about 2 s, if the store is unreachable.
   * The result says whether the event belongs to a conversation of Errand's.
   */
  accept(event: PlatformEvent): Promise<boolean>;
  /**
   * The message with this key was deleted, or with no key the whole conversation. Its request is
   * cancelled. It settles as `accept` does, and does nothing where Errand has no conversation.
   */
  retract?(place: Place, key?: string): Promise<void>;
  /** The answer, in Markdown and for this person alone, to a command that only reads, such as `usage`. */
  report?(visitor: Visitor, command: string): Promise<string>;
  /** What is this person's, across channels. It shows only the cards that are at addresses which they `canRead`. */
  home?(visitor: Visitor, canRead: (address: Address) => Promise<boolean>): Promise<Home>;
  /** Whether Errand still has work or undelivered messages here, and the cards that wait here. */
  inspect(place: Place): Promise<{ busy: boolean; cards: Card[] }>;
  /** The form that this control opens, for a click that brings only its id. Undefined if its card has closed, or asks someone else. */
  formOf?(controlId: string, person?: Person): Promise<Form | undefined>;
  /** True for the first caller with this key in 30 days, across replicas. */
  once(key: string): Promise<boolean>;
  /** Notes shared by all replicas, such as how far a channel has been read. The latest 1,000 are kept. */
  setBookmark(key: string, value: string): Promise<void>;
  bookmarks(): Promise<Map<string, string>>;
}

/** One platform message. */
export interface Parcel<Part> {
  to: Address;
  /** Stable across retries, restarts and replicas; at most 25 characters of `[a-z0-9.]`. */
  key: string;
  part: Part;
}

/**
 * A chat platform. `Part` is the JSON body of one platform message. The agent owns ordering and
 * retries: each method makes one attempt, within a time-out, and rejects with a `DeliveryError`
 * where it knows more than "this may or may not have arrived".
 */
export interface Adapter<Part = unknown> {
  readonly platform: string;
  /** Resolves when connected. Rejects with a `SetupError` for a wrong token or setting. */
  start(intake: Intake): Promise<void>;
  /** Stops taking events. Sending goes on working, so that a drain can finish its replies. */
  stop(): Promise<void>;
  /** False while events cannot arrive. */
  isReady(): boolean;

  /**
   * Fills in what was too slow to look up before acknowledging: names, time zone, guest status and
   * readable text. Never rejects. A name that cannot be had stays an id, and a person who cannot be
   * looked up counts as a guest.
   */
  describe(message: MessageEvent): Promise<MessageEvent>;
  /** Likewise for someone who has clicked, where a click does not tell enough about them. */
  identify?(person: Person): Promise<Person>;
  /**
   * What was said before this message, oldest first, without Errand's own cards and notices. An approval
   * card that the thread is under, or that the message replies to, does come first, as it now stands.
   */
  readThread(message: MessageEvent): Promise<Remark[]>;
  /**
   * Which of these groups, roles and servers the person is in; other ids are ignored. Rejects if it
   * cannot tell. Unless `fresh` is set, the answer may be a minute old.
   */
  groupsOf(person: Person, candidates: string[], options: { fresh: boolean }): Promise<string[]>;

  /** It posts a file's `binary`. Otherwise it gets a notice in that file's place. */
  readonly takesBinaryFiles?: boolean;

  /** At least one part, each within the platform's limits. A card's buttons are on its last part. */
  render(content: Content): Part[];
  /** Resolves with the platform's id for the new message. */
  post(parcel: Parcel<Part>): Promise<string>;
  /** When the message with this id was posted, by the same clock as an event's `at`. */
  timeOf?(id: string): number;
  /** Gives a posted or previewed message its whole, final content, whichever process began it. */
  edit(parcel: Parcel<Part>, id: string): Promise<void>;
  /** Succeeds if the message is already gone. */
  remove(to: Address, id: string): Promise<void>;
  /**
   * The id of the post or preview with this key, if an attempt made after `since` did arrive. Of
   * several, the oldest. If it was `neverPreviewed`, no preview can be it.
   */
  find(
    to: Address,
    key: string,
    since: number,
    options?: { neverPreviewed: boolean },
  ): Promise<string | undefined>;
  /**
   * Shows unfinished text, in a new message or in the one with this id, and resolves with its id.
   * Previews give way: if this one would wait, or use quota that final texts need, it is skipped
   * and the result is undefined. It may be called four times a second; the adapter throttles.
   */
  preview(parcel: Parcel<Part>, id: string | undefined): Promise<string | undefined>;
  /** Tells one person something, as privately as the platform allows at this address. */
  whisper(to: Address, personId: string, markdown: string, key: string): Promise<void>;
  /** Where only this person sees what is posted, for an answer from their own account. Their DM by default. */
  privateAddress?(person: Person, place: Place): Promise<Address>;

  /** Shows that Errand is working until the signal aborts, then clears that. Never rejects. */
  showWorking(to: Address, signal: AbortSignal): Promise<void>;

  /** Absent where there are no channels, other people or attachments, as in a terminal. */
  readonly workspace?: Workspace;
}

/** What a team's platform offers beyond one conversation. A `RefusedError` says why not, for the requester. */
export interface Workspace {
  /**
   * The latest `limit` messages in this time range, oldest first, without Errand's own cards and
   * notices. With `thread`, the thread at the address; otherwise the top level of the place's channel.
   */
  readHistory(
    place: Place,
    address: Address,
    range: { thread: boolean; since?: number; until?: number; limit: number },
  ): Promise<Remark[]>;
  /**
   * Like `readHistory` for a channel, with the replies of the threads that were active in the range,
   * and links. `target` is another channel (as in `destination`) or a link to a message, which gives
   * that message's thread. It refuses unless the requester could read that themselves, and a
   * private one unless `from` is that channel or their DM. It waits out rate limits until `deadline`.
   */
  catchUp?(requester: Person, from: Place, query: HistoryQuery, signal: AbortSignal): Promise<Excerpt>;
  /** Those whose name, title, user group or role fits these words, best first. No apps, and nobody who has left. */
  findPeople?(words: string, requester: Person, from: Place): Promise<FoundPerson[]>;
  /** The channel or DM that holds this address. Undefined if Errand cannot see it. */
  placeAt?(address: Address): Promise<Place | undefined>;
  /**
   * Where a post to `target` goes: a channel (`#name`, `<#id>` or an id) or a person's DM (`<@id>` or
   * an id). Refuses unless the requester could post there themselves, right now.
   */
  destination(requester: Person, from: Place, target: string): Promise<Address>;
  /** The thread under a message that was posted at the top of a channel, where one can be had. */
  threadUnder(
    place: Place,
    requester: Person,
    messageId: string,
  ): Promise<{ place: Place; address: Address } | undefined>;
  /** An address that opens this conversation in the platform's app, for those who may read it. */
  linkTo?(place: Place): Promise<string | undefined>;

  /** `@name` for a person's, group's or role's id and `#name` for a public channel's. Undefined for any other text. */
  nameOf?(id: string, from: Place): Promise<string | undefined>;

  /** Stops, and refuses, past `maxBytes`. Credentials go only to the platform's own hosts. */
  download(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Uint8Array>;
}

export interface HistoryQuery {
  target?: string;
  since?: number;
  until?: number;
  /** Of the messages at the top of the channel. The latest are kept. */
  limit: number;
  deadline: number;
}

export interface Excerpt {
  /** Oldest first. One from before the range is there because its thread has replies within it. */
  remarks: Remark[];
  /** What was not read and why, a sentence each. */
  gaps: string[];
}

export interface FoundPerson {
  person: Person;
  /** What tells them from a namesake, or why they fit: a full name, a title, a group. */
  about?: string;
}

export type DeliveryFailure =
  /** Nothing was sent; try again after `retryAfterMs`. */
  | "rate_limited"
  /** Someone deleted the message that was to be edited. */
  | "message_gone"
  /** No retry can help: a deleted channel, a closed DM, a missing permission, a refused body. */
  | "undeliverable";

export class DeliveryError extends Error {
  override readonly name = "DeliveryError";

  constructor(
    readonly code: DeliveryFailure,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export function isRateLimit(error: unknown): error is DeliveryError & { code: "rate_limited" } {
  return error instanceof DeliveryError && error.code === "rate_limited";
}
