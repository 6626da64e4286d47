import { type JournalEntry, shardOf } from "../../ports/store.js";
import type { Item, ItemOf, Source } from "../backup/items.js";
import { decode, wholeMs } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import { type Connection, openConnection, type RedisOptions } from "./index.js";
import { type Found, isInUse, scanKeys } from "./inventory.js";
import { READ_JOURNALS } from "./scripts.js";
import { createShelf } from "./shelves.js";

/** How many keys are read at once. A piece of a blob is most of a megabyte. */
const READS = 25;

const READ_CONVERSATION = `
local state, inbox, due = unpack(KEYS)
local stored = redis.call('HMGET', state, 'revision', 'state')
local keepMs = redis.call('PTTL', stored[1] and state or inbox)
return { stored[1], stored[2], redis.call('LRANGE', inbox, 0, -1), redis.call('ZSCORE', due, ARGV[1]), keepMs }
`;
const READ_STRING = `return { redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1]) }`;

type Stored = [
  revision: string | null,
  state: string | null,
  inbox: string[],
  dueAt: string | null,
  keepMs: number,
];

/** Redis has no snapshot to read from: each conversation is of one moment, but not all of the same. */
export async function openRedisSource(options: Omit<RedisOptions, "readOnly">): Promise<Source> {
  return sourceOf(await openConnection(options, "read"));
}

export function sourceOf(connection: Connection): Source {
  const { link, keys, address } = connection;
  return {
    where: `Redis at ${address.label}`,
    items: () => itemsOf(connection),
    async strangers() {
      const strangers = new Set<string>();
      for await (const page of scanKeys(link, keys)) {
        for (const { key, kind } of page) if (!kind) strangers.add(key);
      }
      return [...strangers];
    },
    isInUse: () => isInUse(link, keys),
    close: async () => link.close(),
  };
}

async function* itemsOf(connection: Connection): AsyncGenerator<Item> {
  const { link, keys } = connection;
  const seen = new Set<string>();
  const isNew = ({ kind, name }: Found): boolean =>
    kind !== "index" && seen.size < seen.add(`${kind} ${name}`).size;
  const lists: Found[] = [];

  for await (const page of scanKeys(link, keys)) {
    const found = page.filter(isNew);
    lists.push(...found.filter(({ kind }) => kind === "shelf" || kind === "audit"));
    while (found.length > 0) {
      yield* (await Promise.all(found.splice(0, READS).map((each) => read(connection, each)))).flat();
    }
  }
  const namesOf = (wanted: Found["kind"]): string[] =>
    lists.filter(({ kind }) => kind === wanted).map(({ name }) => name);
  yield* auditOf(connection, namesOf("audit").map(Number));
  for (const name of namesOf("shelf")) yield* shelfOf(connection, name);
}

/** Nothing for a key that has gone since the scan, or that is too large to read at once. */
async function read({ link, keys }: Connection, { key, kind, name }: Found): Promise<Item[]> {
  switch (kind) {
    case "conversation": {
      const wanted = [...keys.conversation(name), keys.due(shardOf(name))];
      const [revision, state, inbox, dueAt, keepMs] = await link.run<Stored>(READ_CONVERSATION, wanted, [
        name,
      ]);
      return [
        {
          kind,
          id: name,
          revision: revision ?? undefined,
          state: state === null ? undefined : decode(state),
          inbox: inbox.map((event) => decode(event)),
          dueAt: dueAt === null ? undefined : Number(dueAt),
          expiresAt: expiryOf(keepMs),
        },
      ];
    }
    case "journal": {
      const [entries = []] = await link.run<string[][]>(READ_JOURNALS, keys.journal(name));
      return [{ kind, id: name, entries: entries.map((json) => decode<JournalEntry>(json)) }];
    }
    case "cards": {
      const cards = await link.request((client) => client.hvals(key));
      return cards.map((json) => ({ kind: "card", shard: Number(name), entry: decode(json) }));
    }
    case "mark":
      return [{ kind, mark: name, expiresAt: expiryOf(await link.request((client) => client.pttl(key))) }];
    case "counter": {
      const [total, keepMs] = await link.run<[string | null, number]>(READ_STRING, [key]);
      return [{ kind, key: decode(name), total: Number(total), expiresAt: expiryOf(keepMs) }];
    }
    case "bookmarks": {
      const [order, values] = await link.request((client) =>
        Promise.all([client.zrange(keys.bookmarks(name)[1], "0", "-1"), client.hgetall(key)]),
      );
      return order.flatMap((field) => {
        const value = values[field];
        return value ? [{ kind: "bookmark", platform: name, key: decode(field), value: decode(value) }] : [];
      });
    }
    default:
      return [];
  }
}

/** From what PTTL says: -1 for a key that lasts, and -2 for one that has gone. */
function expiryOf(keepMs: number): number {
  return keepMs === -1 ? wholeMs(Number.POSITIVE_INFINITY) : Date.now() + keepMs;
}

async function* shelfOf({ link, keys }: Connection, shelf: string): AsyncGenerator<Item> {
  const { list, get } = createShelf(link, keys.shelf(shelf));
  for (const name of (await list()).keys()) {
    const value = await get(name);
    if (value !== undefined) yield { kind: "shelved", shelf, name, value };
  }
}

interface Written {
  item: ItemOf<"audit">;
  /** Its place within the millisecond. */
  sequence: number;
}

/** Merges the shards' streams, oldest first. */
async function* auditOf(connection: Connection, shards: number[]): AsyncGenerator<Item> {
  const heads: (Written & { rest: AsyncGenerator<Written> })[] = [];
  const advance = async (rest: AsyncGenerator<Written>): Promise<void> => {
    const next = await rest.next();
    if (!next.done) heads.push({ ...next.value, rest });
  };
  await Promise.all(shards.map((shard) => advance(streamOf(connection, shard))));
  for (;;) {
    const oldest = heads.sort((a, b) => b.item.writtenAt - a.item.writtenAt || b.sequence - a.sequence).pop();
    if (!oldest) return;
    yield oldest.item;
    await advance(oldest.rest);
  }
}

async function* streamOf({ link, keys }: Connection, shard: number): AsyncGenerator<Written> {
  let after = "-";
  for (;;) {
    const page = await link.request((client) =>
      client.xrange(keys.audit(shard), after, "+", "COUNT", PAGE_SIZE),
    );
    for (const [id, [, record = "null", , expiresAt]] of page) {
      after = `(${id}`;
      const [writtenAt = 0, sequence = 0] = id.split("-").map(Number);
      yield {
        item: { kind: "audit", shard, writtenAt, expiresAt: Number(expiresAt), record: decode(record) },
        sequence,
      };
    }
    if (page.length < PAGE_SIZE) return;
  }
}
