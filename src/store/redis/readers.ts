import { ALL_SHARDS, type JournalEntry, shardOf } from "../../ports/store.js";
import { decode, wholeMs } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

// Readers of what is spread over every shard. Each fetches all first pages in one round trip.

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
  { since = 0, channelId }: { since?: number; channelId?: string },
): AsyncIterable<unknown> {
  const shards = channelId === undefined ? ALL_SHARDS : [shardOf(channelId)];
  let heads = await headsOf(shards.map((shard) => auditOf(link, keys.audit(shard), since)));
  while (heads.length > 0) {
    const newest = heads.reduce((best, head) => (head.value.writtenAt > best.value.writtenAt ? head : best));
    yield decode(newest.value.record);
    heads = [...heads.filter((head) => head !== newest), ...(await headsOf([newest.rest]))];
  }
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

async function* auditOf(
  link: Link,
  key: string,
  since: number,
): AsyncGenerator<{ writtenAt: number; record: string }> {
  let before = "+";
  for (;;) {
    const page = await link.request((client) =>
      client.xrevrange(key, before, wholeMs(since), "COUNT", PAGE_SIZE),
    );
    for (const [id, [, record, , expiresAt]] of page) {
      before = `(${id}`;
      if (record && Number(expiresAt) > Date.now()) yield { writtenAt: Number.parseInt(id, 10), record };
    }
    if (page.length < PAGE_SIZE) return;
  }
}

/** The next value of each source that has one. */
async function headsOf<Value>(
  sources: AsyncGenerator<Value>[],
): Promise<{ value: Value; rest: AsyncGenerator<Value> }[]> {
  const heads = await Promise.all(sources.map(async (rest) => ({ next: await rest.next(), rest })));
  return heads.flatMap(({ next, rest }) => (next.done ? [] : [{ value: next.value, rest }]));
}
