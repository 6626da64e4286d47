import { randomUUID } from "node:crypto";
import {
  type Append,
  type Backend,
  type Commit,
  DEDUPLICATION_MS,
  type JournalEntry,
  MAX_BOOKMARKS,
  MAX_JOURNAL_ENTRIES,
  type Scheduler,
  type Shelf,
  type Snapshot,
  type Store,
  type Worker,
} from "errand";

interface Stored extends Snapshot {
  dueAt: number | undefined;
  expiresAt: number;
}

const copy = <Value>(value: Value): Value =>
  value === undefined ? value : JSON.parse(JSON.stringify(value));
const isLive = ({ expiresAt }: { expiresAt: number }): boolean => expiresAt > Date.now();

function inner<Value>(maps: Map<string, Map<string, Value>>, name: string): Map<string, Value> {
  const map = maps.get(name) ?? new Map<string, Value>();
  maps.set(name, map);
  return map;
}

export class MemoryStore implements Store {
  readonly #conversations = new Map<string, Stored>();
  readonly #marks = new Map<string, number>();
  readonly #journals = new Map<string, JournalEntry[]>();
  readonly #cards = new Map<string, JournalEntry>();
  readonly #audit: { record: unknown; at: number; expiresAt: number }[] = [];
  readonly #counters = new Map<string, { total: number; expiresAt: number }>();
  readonly #bookmarks = new Map<string, Map<string, string>>();
  readonly #shelves = new Map<string, Map<string, { value: unknown; version: string }>>();

  #conversation(id: string): Stored {
    const stored = this.#conversations.get(id);
    if (stored && (isLive(stored) || stored.inbox.length > 0)) return stored;
    return { revision: undefined, state: undefined, inbox: [], dueAt: undefined, expiresAt: 0 };
  }

  #journal(name: string): JournalEntry[] {
    return (this.#journals.get(name) ?? []).filter(isLive);
  }

  async append({ conversationId, key, event, dueAt, maxDepth, onlyIfKnown }: Append) {
    const stored = this.#conversation(conversationId);
    const mark = `${conversationId.split("-")[0]}:${key}`;
    if ((this.#marks.get(mark) ?? 0) > Date.now()) return "duplicate";
    if (onlyIfKnown && stored.revision === undefined && stored.inbox.length === 0) return "unknown";
    if (stored.inbox.length >= maxDepth) return "full";
    this.#marks.set(mark, Date.now() + DEDUPLICATION_MS);
    stored.inbox.push(copy(event));
    stored.dueAt = Math.min(dueAt, stored.dueAt ?? dueAt);
    this.#conversations.set(conversationId, stored);
    return "stored";
  }

  async load(conversationId: string): Promise<Snapshot> {
    const { revision, state, inbox } = this.#conversation(conversationId);
    return { revision, state: copy(state), inbox: copy(inbox) };
  }

  async commit(request: Commit) {
    const { conversationId, expected, revision, state, dueAt, keepMs, ...commit } = copy(request);
    const stored = this.#conversation(conversationId);
    if (stored.revision === revision) return "committed";
    if (stored.revision !== expected) return "stale";
    const inbox = stored.inbox.slice(commit.consumed);
    if (commit.onlyIfCaughtUp && inbox.length > 0) return "behind";

    const now = Date.now();
    this.#conversations.set(conversationId, {
      revision,
      state,
      inbox,
      dueAt: inbox.length > 0 ? Math.min(stored.dueAt ?? now, dueAt ?? now) : dueAt,
      expiresAt: now + keepMs,
    });
    for (const change of commit.journals) this.#journals.set(change.journal, this.#changed(change));
    for (const record of commit.audit.records) {
      this.#audit.unshift({ record, at: now, expiresAt: now + commit.audit.keepMs });
    }
    for (const card of commit.cards.put) this.#cards.set(card.id, card);
    for (const id of commit.cards.remove) this.#cards.delete(id);
    return "committed";
  }

  #changed(change: Commit["journals"][number]): JournalEntry[] {
    const entries = this.#journal(change.journal);
    switch (change.type) {
      case "append":
        if (entries.some(({ id }) => id === change.entry.id)) return entries;
        return [...entries, change.entry].slice(-MAX_JOURNAL_ENTRIES);
      case "remove":
        return entries.filter(({ id }) => !change.ids.includes(id));
      case "clear":
        return [];
      default:
        return change satisfies never;
    }
  }

  async claimDue(now: number, retryAt: number): Promise<string[]> {
    const due = [...this.#conversations].filter(([, { dueAt }]) => dueAt !== undefined && dueAt <= now);
    for (const [, stored] of due) stored.dueAt = retryAt;
    return due.map(([id]) => id);
  }

  async readJournal(journal: string): Promise<JournalEntry[]> {
    return copy(this.#journal(journal));
  }

  async replaceEntries(journal: string, ids: string[], entry: JournalEntry): Promise<boolean> {
    const entries = this.#journal(journal);
    if (!ids.every((id) => entries.some((each) => each.id === id))) return false;
    const replace = (each: JournalEntry) =>
      each.id === ids[0] ? [copy(entry)] : ids.includes(each.id) ? [] : [each];
    this.#journals.set(journal, entries.flatMap(replace));
    return true;
  }

  async *waitingCards(): AsyncIterable<JournalEntry> {
    yield* copy([...this.#cards.values()].filter(isLive));
  }

  async countWaitingCards(): Promise<number> {
    return [...this.#cards.values()].filter(isLive).length;
  }

  async *readAudit({ since = 0 }: { since?: number; channelId?: string }): AsyncIterable<unknown> {
    yield* this.#audit.filter((each) => isLive(each) && each.at >= since).map(({ record }) => copy(record));
  }

  async count(key: string, amount: number, windowMs: number): Promise<{ total: number; resetInMs: number }> {
    const known = this.#counters.get(key);
    const counter = known && isLive(known) ? known : { total: 0, expiresAt: Date.now() + windowMs };
    counter.total = Math.max(counter.total + amount, 0);
    if (amount > 0) this.#counters.set(key, counter);
    return { total: counter.total, resetInMs: counter.expiresAt - Date.now() };
  }

  countAll(counters: { key: string; windowMs: number }[], amount: number): Promise<number[]> {
    return Promise.all(
      counters.map(async ({ key, windowMs }) => (await this.count(key, amount, windowMs)).total),
    );
  }

  async setBookmark(platform: string, key: string, value: string): Promise<void> {
    const others = [...inner(this.#bookmarks, platform)].filter(([each]) => each !== key);
    this.#bookmarks.set(platform, new Map([...others, [key, value] as const].slice(-MAX_BOOKMARKS)));
  }

  async bookmarks(platform: string): Promise<Map<string, string>> {
    return new Map(this.#bookmarks.get(platform));
  }

  shelf(name: "documents" | "mcp"): Shelf {
    const items = inner(this.#shelves, name);
    return {
      put: async (key, value) => void items.set(key, { value: copy(value), version: randomUUID() }),
      get: async (key) => copy(items.get(key)?.value),
      remove: async (key) => void items.delete(key),
      list: async () => new Map([...items].map(([key, { version }]) => [key, version])),
    };
  }
}

class MemoryScheduler implements Scheduler {
  /** The last step that each conversation has been promised. */
  readonly #steps = new Map<string, Promise<void>>();
  #worker: Worker | undefined;

  async start(worker: Worker): Promise<void> {
    this.#worker = worker;
  }

  async wake(conversationId: string): Promise<void> {
    this.#worker?.nudge(conversationId);
    const step = () => this.#worker?.step(conversationId, new AbortController().signal).catch(() => {});
    this.#steps.set(conversationId, Promise.resolve(this.#steps.get(conversationId)).then(step));
  }

  async stop(): Promise<void> {
    this.#worker = undefined;
    await Promise.all(this.#steps.values());
  }
}

export class MemoryBackend implements Backend {
  readonly name = "Memory";
  store = new MemoryStore();
  scheduler = new MemoryScheduler();
  isClosed = false;

  async close(): Promise<void> {
    this.isClosed = true;
  }
}
