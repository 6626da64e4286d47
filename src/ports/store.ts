/** Raise this, with a tested migration, whenever the shape of anything stored changes. */
export const FORMAT_VERSION = 1;

/** The oldest entries of a journal are dropped beyond this many. */
export const MAX_JOURNAL_ENTRIES = 1000;
export const MAX_BOOKMARKS = 1000;
/** How long an event's key is remembered. Slack may redeliver for a day. */
export const DEDUPLICATION_MS = 48 * 3_600_000;

const SHARDS = 64;
export const ALL_SHARDS: readonly number[] = Array.from({ length: SHARDS }, (_, shard) => shard);

/** Channel, conversation and journal ids all begin with the channel's hash, in hex. */
export function shardOf(id: string): number {
  return Number.parseInt(id.slice(0, 2), 16) % SHARDS;
}

export interface Append {
  conversationId: string;
  /** Repeats of a key are dropped, within one channel. */
  key: string;
  event: unknown;
  /** The conversation falls due at this time, unless it is due sooner. */
  dueAt: number;
  /** The most events that may wait in this inbox. */
  maxDepth: number;
  /** Drop the event unless the conversation has state or waiting events. */
  onlyIfKnown: boolean;
}

/** Only `stored` uses up the key. */
export type AppendResult = "stored" | "duplicate" | "unknown" | "full";

export interface Snapshot {
  /** Undefined, like `state`, for a conversation that has had no commit or has expired. */
  revision: string | undefined;
  state: unknown;
  /** Oldest first. */
  inbox: unknown[];
}

/** A journal is an ordered list of entries: a conversation's history, a channel's facts. */
export interface JournalEntry {
  id: string;
  /** From then on it is not returned, and it is deleted by the journal's next write or expiry. */
  expiresAt: number;
}

export type JournalChange =
  /** Does nothing if an entry with that id is there. */
  | { type: "append"; journal: string; entry: JournalEntry }
  | { type: "remove"; journal: string; ids: string[] }
  | { type: "clear"; journal: string };

export interface Commit {
  conversationId: string;
  /** The revision that was read. */
  expected: string | undefined;
  /** Unique to this commit, so that repeating it is harmless and still says `committed`. */
  revision: string;
  state: unknown;
  /** How many events to take off the front of the inbox. */
  consumed: number;
  /** Refuse with `behind` if any other event waits, since that event may be a stop. */
  onlyIfCaughtUp: boolean;
  /** When to wake next, if at all. While other events wait, it can only move sooner. */
  dueAt: number | undefined;
  /** The conversation is deleted this long after the commit, but not while events wait. */
  keepMs: number;
  /** All in the conversation's shard, applied in order. */
  journals: JournalChange[];
  audit: { records: unknown[]; keepMs: number };
  /** Changes to the list of waiting cards. An entry is also dropped once it has expired. */
  cards: { put: JournalEntry[]; remove: string[] };
}

export type CommitResult = "committed" | "stale" | "behind";

/** On a record's own fields, each of which is a text, or one object or a list of objects that hold only texts. */
export type FieldTest =
  /** One of them is there, and holds this in any case. */
  | { fields: string[]; contains: string }
  /** Its start, as long as `to`, sorts from one to the other. */
  | { field: string; from: string; to: string };

export interface AuditSearch {
  /** Records that were written before it may be left out. */
  since?: number;
  /** The cursor of the record to carry on after. */
  after?: string;
  /** A record that fails one may be left out. Giving one now and then lets the caller stop a long search. */
  tests?: FieldTest[];
  /** But not one that has this field. */
  orWith?: string;
}

export interface FoundRecord {
  cursor: string;
  record: unknown;
}

/**
 * Durable storage. Values are any JSON and come back unchanged; the store does not look inside them.
 * Each method is atomic, and rejects within about 2 s if the storage cannot be reached.
 */
export interface Store {
  append(append: Append): Promise<AppendResult>;
  load(conversationId: string): Promise<Snapshot>;
  commit(commit: Commit): Promise<CommitResult>;
  /** The conversations due by `now`, each put off until `retryAt` in case this wake is lost too. */
  claimDue(now: number, retryAt: number): Promise<string[]>;

  /** Oldest first. */
  readJournal(journal: string): Promise<JournalEntry[]>;
  /** Puts `entry` where the first of `ids` stood and removes them all, only if all are still there. */
  replaceEntries(journal: string, ids: string[], entry: JournalEntry): Promise<boolean>;
  /** Every waiting card, in no order, read in pages. */
  waitingCards(): AsyncIterable<JournalEntry>;
  countWaitingCards(): Promise<number>;
  /** Newest first, read in pages. With `channelId`, records of other channels may be left out. */
  readAudit(options: { since?: number; channelId?: string }): AsyncIterable<unknown>;
  /** Like `readAudit`, but it sifts where the records are. Without it, every record is read. */
  searchAudit?(search: AuditSearch): AsyncIterable<FoundRecord>;

  /**
   * Adds to a counter that restarts `windowMs` after its first use. Zero only reads. A negative
   * amount gives back, and leaves no credit in a counter that has restarted meanwhile.
   */
  count(key: string, amount: number, windowMs: number): Promise<{ total: number; resetInMs: number }>;
  /** Does the same to several counters, which need not be atomic together, and gives their totals. */
  countAll(counters: { key: string; windowMs: number }[], amount: number): Promise<number[]>;
  setBookmark(platform: string, key: string, value: string): Promise<void>;
  bookmarks(platform: string): Promise<Map<string, string>>;
  shelf(name: "documents" | "mcp"): Shelf;
  /** For people's own sign-ins, which can be thousands. Without it they join "mcp", which is listed often. */
  accountShelf?(): Shelf;

  /**
   * For storage that can fail over to a replica. True once this revision of the conversation, or a
   * later one, would outlive that. False if that cannot be had within a second.
   */
  isReplicated?(conversationId: string, revision: string): Promise<boolean>;
  /** Tries a small write. Without it, readiness rests on a read. */
  checkWritable?(): Promise<void>;
}

/** Nothing was stored, and nothing will be until an operator makes room. The message names the cause and the fix. */
export class StoreFullError extends Error {
  override readonly name = "StoreFullError";
}

export interface Worker {
  /**
   * Steps a conversation until it has nothing to do. `lost` aborts if another worker may have
   * taken over. A rejection is not retried: the sweep wakes the conversation again.
   */
  step(conversationId: string, lost: AbortSignal): Promise<void>;
  /** Tells a step that may be running in this process to look at its inbox. */
  nudge(conversationId: string): void;
}

/** Runs one step at a time for each conversation, across all replicas. */
export interface Scheduler {
  /** A wake cannot overtake an append that was begun before it, so it need not wait for that. Every wake then nudges every worker. */
  readonly keepsOrder?: boolean;
  start(worker: Worker): Promise<void>;
  /**
   * Nudges the running step, wherever it is, and has a step begin after this call. It is only a
   * hint, so it never rejects.
   */
  wake(conversationId: string): Promise<void>;
  /** Begins no more steps in this process, and resolves when the running ones have returned. */
  stop(): Promise<void>;
}

export interface Backend {
  /** For `status`: "Redis" or "SQLite". */
  readonly name: string;
  store: Store;
  scheduler: Scheduler;
  close(): Promise<void>;
}

/** Named values that all replicas share and that last until removed: uploaded documents, sign-ins. */
export interface Shelf {
  /** Up to about 15 MB of JSON. */
  put(name: string, value: unknown): Promise<void>;
  get(name: string): Promise<unknown>;
  remove(name: string): Promise<void>;
  /** Each name with a version that changes at every put. Cheap enough to poll. */
  list(): Promise<Map<string, string>>;
}
