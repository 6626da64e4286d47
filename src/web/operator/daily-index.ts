import { digest, shardJournal } from "../../agent/index.js";
import { ALL_SHARDS, type JournalChange, type JournalEntry, type Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { day } from "../../util/wording.js";

/** Names a journal that has entries. Its id is that journal's. */
interface Listing extends JournalEntry {
  day: string;
}

type Journals = Pick<Store, "readJournal">;

/**
 * A list across conversations that outgrows a journal, made of journals so that any store can hold it.
 * A commit reaches only its own shard, so each shard has `parts` journals for each day, and a list of those in use.
 */
export class DailyIndex<Entry extends JournalEntry> {
  /** `days` times `parts` must fit in a journal. */
  constructor(
    private readonly name: string,
    private readonly days: number,
    private readonly parts: number,
  ) {}

  /** Under the day of `at`. It does nothing if an entry with that id is there. */
  add(shard: number, at: number, entry: Entry): JournalChange[] {
    const journal = this.#journalOf(shard, at, entry.id);
    const listing: Listing = {
      id: journal,
      day: day(at),
      expiresAt: Date.parse(day(at)) + (this.days + 1) * DAY_MS,
    };
    return [
      { type: "append", journal, entry },
      { type: "append", journal: shardJournal(shard, this.name), entry: listing },
    ];
  }

  remove(shard: number, at: number, id: string): JournalChange {
    return { type: "remove", journal: this.#journalOf(shard, at, id), ids: [id] };
  }

  /** Newest first, back to the day of `since`. A day is read only once it is asked for. */
  async *byDay(store: Journals, since = 0): AsyncIterable<{ day: string; entries: Entry[] }> {
    const listings = await readShards<Listing>(store, this.name);
    const days = [...new Set(listings.map((listing) => listing.day))].filter((each) => each >= day(since));
    for (const date of days.sort().reverse()) {
      const journals = listings
        .filter((listing) => listing.day === date)
        .map(({ id }) => store.readJournal(id));
      yield { day: date, entries: (await Promise.all(journals)).flat() as Entry[] };
    }
  }

  #journalOf(shard: number, at: number, id: string): string {
    const part = Number.parseInt(digest([id], 4), 16) % this.parts;
    return shardJournal(shard, `${this.name}-${day(at)}-${part}`);
  }
}

/** A list that has one journal in each shard. */
export async function readShards<Entry>(store: Journals, name: string): Promise<Entry[]> {
  const journals = ALL_SHARDS.map((shard) => store.readJournal(shardJournal(shard, name)));
  return (await Promise.all(journals)).flat() as Entry[];
}
