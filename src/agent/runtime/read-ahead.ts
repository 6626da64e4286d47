import type { Store } from "../../ports/store.js";
import { isStop, voteIn } from "../commands/parse.js";
import { RecentReads } from "../memory/recent-reads.js";
import type { ReceivedEvent } from "./events.js";
import { type Loaded, loadConversation } from "./format.js";

const FRESH_MS = 1000;
/** With more waiting, most would go stale before their steps begin. */
const MOST_WAITING = 200;

export interface Opening {
  loaded: Loaded;
  memory: RecentReads;
}

/**
 * Reads a conversation together with the message that is about to wake it, for when its step falls to this
 * process. If someone else has committed since, that step's first commit is refused like any stale one.
 */
export class ReadAhead {
  readonly #reads = new Map<string, { at: number; wakes: number; opening: Promise<Opening | undefined> }>();

  constructor(
    private readonly store: Pick<Store, "load" | "readJournal">,
    private readonly isStepping: (conversationId: string) => boolean,
  ) {}

  /** For an event that has just been sent to the store, together with its wake. */
  expect(conversationId: string, event: ReceivedEvent): void {
    this.#reads.delete(conversationId);
    for (const [id, { at }] of this.#reads) {
      if (performance.now() - at <= FRESH_MS) break;
      this.#reads.delete(id);
    }
    const isRequest =
      event.type === "message" && event.addressed && !voteIn(event.text) && !isStop(event.text);
    if (!isRequest || this.isStepping(conversationId) || this.#reads.size >= MOST_WAITING) return;

    const memory = new RecentReads(this.store, conversationId);
    const opening = loadConversation(this.store, conversationId).then(
      (loaded) =>
        loaded.inbox.length === 1 && !loaded.conversation.stepping ? { loaded, memory } : undefined,
      () => undefined,
    );
    memory.readAhead(event.place);
    this.#reads.set(conversationId, { at: performance.now(), wakes: 0, opening });
  }

  /** A second wake, from any replica, is for an event that the read has missed. */
  noteWake(conversationId: string): void {
    const read = this.#reads.get(conversationId);
    if (read && ++read.wakes > 1) this.#reads.delete(conversationId);
  }

  async take(conversationId: string): Promise<Opening | undefined> {
    const read = this.#reads.get(conversationId);
    this.#reads.delete(conversationId);
    return read && performance.now() - read.at <= FRESH_MS ? read.opening : undefined;
  }
}
