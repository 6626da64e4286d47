import { ALL_SHARDS, type JournalEntry } from "../../ports/store.js";
import { decode } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import { searchAudit } from "./audit.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

// Readers of what is spread over every shard.

export async function* waitingCards(link: Link, keys: Keys): AsyncIterable<JournalEntry> {
  const shards = ALL_SHARDS.map((shard) => cardsOf(link, keys.cards(shard)[0]));
  for (const { value, rest } of await headsOf(shards)) {
    yield value;
    yield* rest;
  }
}

export async function countWaitingCards(link: Link, keys: Keys): Promise<number> {
  const afterNow = `(${Date.now()}`;
  const counts = await link.request((client) =>
    Promise.all(ALL_SHARDS.map((shard) => client.zcount(keys.cards(shard)[1], afterNow, "+inf"))),
  );
  return counts.reduce((sum, count) => sum + count);
}

export async function* readAudit(
  link: Link,
  keys: Keys,
  options: { since?: number; channelId?: string },
): AsyncIterable<unknown> {
  for await (const { record } of searchAudit(link, keys, options)) yield record;
}

async function* cardsOf(link: Link, key: string): AsyncGenerator<JournalEntry> {
  // A scan may return a field twice.
  const seen = new Set<string>();
  let cursor = "0";
  do {
    const [next, fields] = await link.request((client) => client.hscan(key, cursor, "COUNT", PAGE_SIZE));
    for (const json of fields.filter((_, index) => index % 2 === 1)) {
      const card = decode<JournalEntry>(json);
      if (card.expiresAt > Date.now() && !seen.has(card.id)) yield card;
      seen.add(card.id);
    }
    cursor = next;
  } while (cursor !== "0");
}

/** The next value of each source that has one. */
async function headsOf<Value>(
  sources: AsyncGenerator<Value>[],
): Promise<{ value: Value; rest: AsyncGenerator<Value> }[]> {
  const heads = await Promise.all(sources.map(async (rest) => ({ next: await rest.next(), rest })));
  return heads.flatMap(({ next, rest }) => (next.done ? [] : [{ value: next.value, rest }]));
}
