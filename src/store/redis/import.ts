import { randomUUID } from "node:crypto";
import { FORMAT_VERSION, type JournalEntry, shardOf } from "../../ports/store.js";
import type { Item, ItemOf, Target } from "../backup/items.js";
import { encode, wholeMs } from "../encoding.js";
import { sourceOf } from "./export.js";
import { openConnection, type RedisOptions } from "./index.js";
import { scanKeys } from "./inventory.js";
import type { Keys } from "./keys.js";
import { SET_BOOKMARK } from "./scripts.js";
import { createShelf } from "./shelves.js";

/** Deletes first, so that it works on a Redis that the last attempt filled. */
const MARK = `
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1])
`;

/** After the three keys come the id, time to live, due time, revision and state, and then the events. */
const CONVERSATION = `
local state, inbox, due = unpack(KEYS)
local id, keepMs, dueAt, revision = unpack(ARGV, 1, 4)
if revision ~= '' then redis.call('HSET', state, 'revision', revision, 'state', ARGV[5]) end
if dueAt ~= '' then redis.call('ZADD', due, dueAt, id) end
redis.call('DEL', inbox)
for index = 6, #ARGV do redis.call('RPUSH', inbox, ARGV[index]) end
redis.call('PEXPIRE', state, keepMs)
redis.call('PEXPIRE', inbox, keepMs)
`;

/** A list lasts as long as its longest-lived entry. */
const KEEP = `
for _, key in ipairs(KEYS) do
  if redis.call('PTTL', key) < tonumber(ARGV[1]) then redis.call('PEXPIRE', key, ARGV[1]) end
end
`;

/** For a journal or a shard's cards. After the time to live come each entry's id, expiry and JSON. */
const ENTRIES = `
for index = 2, #ARGV, 3 do
  redis.call('HSET', KEYS[1], ARGV[index], ARGV[index + 2])
  redis.call('ZADD', KEYS[2], ARGV[index + 1], ARGV[index])
  if KEYS[3] then redis.call('ZADD', KEYS[3], (index + 1) / 3, ARGV[index]) end
end
${KEEP}`;

const AUDIT = `
redis.call('XADD', KEYS[1], ARGV[2], 'record', ARGV[3], 'expiresAt', ARGV[4])
${KEEP}`;

const STRING = `redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`;

export async function openRedisTarget(options: Omit<RedisOptions, "readOnly">): Promise<Target> {
  const connection = await openConnection(options, "import");
  const { link, keys } = connection;
  const attempt = randomUUID();
  const nextAuditId = auditIds();
  const requireOwnMark = async (): Promise<void> => {
    if ((await link.request((client) => client.get(keys.importing))) === attempt) return;
    throw new Error("Another import has begun, or Redis has lost what was written.");
  };

  return {
    ...sourceOf(connection),
    howToEmpty: `Name an empty database in REDIS_URL, or delete the keys that begin with "${keys.prefix}:" if nobody needs them.`,
    isUnfinished: async () => (await link.request((client) => client.exists(keys.importing))) === 1,
    async begin() {
      await link.run(MARK, [keys.importing], [attempt]);
      for await (const page of scanKeys(link, keys)) {
        const held = page.filter(({ kind }) => kind !== undefined && kind !== "local");
        // One at a time, since they span slots.
        await link.request((client) => Promise.all(held.map(({ key }) => client.unlink(key))));
      }
      await link.request((client) => client.set(keys.format, FORMAT_VERSION));
    },
    async write(items) {
      await requireOwnMark();
      // Requests for one key share a connection, so they keep their order.
      await Promise.all(
        items.map((item) =>
          item.kind === "shelved"
            ? createShelf(link, keys.shelf(item.shelf)).put(item.name, item.value)
            : link.run(...scriptFor(keys, item, nextAuditId)),
        ),
      );
    },
    async finish() {
      await requireOwnMark();
      await link.request((client) => client.del(keys.importing));
    },
  };
}

type Script = [lua: string, keys: string[], args: (string | number)[]];

function scriptFor(
  keys: Keys,
  item: Exclude<Item, { kind: "shelved" }>,
  nextAuditId: (item: ItemOf<"audit">) => string,
): Script {
  switch (item.kind) {
    case "conversation": {
      const { id, expiresAt, dueAt = "", revision = "", state, inbox } = item;
      const args = [id, keepMs(expiresAt), dueAt, revision, encode(state), ...inbox.map(encode)];
      return [CONVERSATION, [...keys.conversation(id), keys.due(shardOf(id))], args];
    }
    case "journal":
      return [ENTRIES, keys.journal(item.id), entryArguments(item.entries)];
    case "card":
      return [ENTRIES, keys.cards(item.shard), entryArguments([item.entry])];
    case "audit": {
      const { shard, record, expiresAt } = item;
      return [AUDIT, [keys.audit(shard)], [keepMs(expiresAt), nextAuditId(item), encode(record), expiresAt]];
    }
    case "mark": {
      // After its kind, a mark names its channel or its conversation.
      const owner = item.mark.slice(item.mark.indexOf(":") + 1);
      return [STRING, [keys.mark(owner, item.mark)], [1, keepMs(item.expiresAt)]];
    }
    case "counter":
      return [STRING, [keys.counter(encode(item.key))], [item.total, keepMs(item.expiresAt)]];
    case "bookmark":
      return [SET_BOOKMARK, keys.bookmarks(item.platform), [encode(item.key), encode(item.value)]];
  }
}

function entryArguments(entries: JournalEntry[]): Script[2] {
  return [
    keepMs(Math.max(...entries.map(({ expiresAt }) => expiresAt))),
    ...entries.flatMap((entry) => [encode(entry.id), wholeMs(entry.expiresAt), encode(entry)]),
  ];
}

function keepMs(expiresAt: number): number {
  return Math.max(wholeMs(expiresAt - Date.now()), 1);
}

/**
 * Readers merge the shards' streams by the millisecond in each id. So to keep the order, that never
 * falls, even where a clock was put back, and it rises at each change of shard.
 */
function auditIds(): (item: ItemOf<"audit">) => string {
  let last = { ms: 0, sequence: 0, shard: -1 };
  return ({ writtenAt, shard }) => {
    const ms = Math.max(writtenAt, shard === last.shard ? last.ms : last.ms + 1);
    last = { ms, sequence: ms === last.ms ? last.sequence + 1 : 0, shard };
    return `${ms}-${last.sequence}`;
  };
}
