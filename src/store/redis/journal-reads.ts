import { type JournalEntry, type Store, shardOf } from "../../ports/store.js";
import { decode } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { READ_JOURNALS } from "./scripts.js";

interface Batch {
  journals: string[];
  reply: Promise<string[][]>;
}

/** Reads of one shard that are asked for together, as before each model call, share one command. */
export function createJournalReader(link: Link, keys: Keys): Store["readJournal"] {
  const gathering = new Map<number, Batch>();

  function open(shard: number): Batch {
    const journals: string[] = [];
    const reply = Promise.resolve().then(() => {
      gathering.delete(shard);
      const wanted = journals.flatMap((journal) => keys.journal(journal));
      return link.run<string[][]>(READ_JOURNALS, wanted);
    });
    gathering.set(shard, { journals, reply });
    return { journals, reply };
  }

  return async (journal) => {
    const shard = shardOf(journal);
    const { journals, reply } = gathering.get(shard) ?? open(shard);
    const index = journals.push(journal) - 1;
    const entries = (await reply)[index] ?? [];
    const now = Date.now();
    return entries.map((json) => decode<JournalEntry>(json)).filter((entry) => entry.expiresAt > now);
  };
}
