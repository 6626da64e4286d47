import type { Place } from "../../ports/events.js";
import type { JournalEntry } from "../../ports/store.js";
import { exchangeJournal, factJournal, historyJournal } from "../ids.js";
import type { JournalReader } from "./entries.js";

/** What another thread remembers or forgets reaches a request that is under way at most this much later. */
const FRESH_MS = 1000;

/** One worker's latest reads of a conversation's memory, so that they can be made before the model call that needs them. */
export class RecentReads implements JournalReader {
  readonly #reads = new Map<string, { at: number; entries: Promise<JournalEntry[]> }>();

  constructor(
    private readonly store: JournalReader,
    private readonly conversationId: string,
  ) {}

  readJournal(journal: string): Promise<JournalEntry[]> {
    const known = this.#reads.get(journal);
    if (known && performance.now() - known.at <= FRESH_MS) return known.entries;
    const read = { at: performance.now(), entries: this.store.readJournal(journal) };
    this.#reads.set(journal, read);
    read.entries.catch(() => this.#reads.delete(journal));
    return read.entries;
  }

  readAhead(place: Place): void {
    void this.readJournal(historyJournal(this.conversationId));
    void this.readJournal(factJournal(place));
    if (!place.direct) void this.readJournal(exchangeJournal(place));
  }

  clear(): void {
    this.#reads.clear();
  }
}
