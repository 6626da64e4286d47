import PQueue from "p-queue";
import {
  ALL_SHARDS,
  type AuditSearch,
  type FieldTest,
  type FoundRecord,
  shardOf,
} from "../../ports/store.js";
import { decode, encode, wholeMs } from "../encoding.js";
import { spellingsOf } from "../spellings.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";

/** How many records one script looks at: few at first, since a page takes only some from each shard. */
const FIRST_STRETCH = 16;
const LONGEST_STRETCH = 512;
/** So that a turn's commands, which share the connection, never wait behind many. */
const SCRIPTS_AT_ONCE = 4;

/**
 * Returns the last id that it looked at, if there may be more, and the id and text of each record that may
 * pass. Decoding would take three times as long, so it cuts values out of the text, and passes any in doubt.
 */
const SIFT = `
local before, oldest, count, now, tests = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), cjson.decode(ARGV[5])
local orWith = ARGV[6]
local shapes = { [34] = '^"[^"]*"', [91] = '^%b[]', [123] = '^%b{}' }

local function mayPass(value, test)
  if string.find(value, '\\\\', 1, true) then return true end
  if test.from then
    local start = string.sub(value, 2, #test.to + 1)
    return start >= test.from and start <= test.to
  end
  -- With an odd number of quotes, a bracket inside a string has cut it short.
  return string.find(value, test.pattern) or select(2, string.gsub(value, '"', '"')) % 2 == 1
end

local function hasField(record, test)
  for _, key in ipairs(test.keys) do
    local _, last = string.find(record, key, 1, true)
    while last do
      local shape = shapes[string.byte(record, last + 1)]
      local value = shape and string.match(record, shape, last + 1)
      if not value then return true end
      if test.seen[value] == nil then test.seen[value] = mayPass(value, test) end
      if test.seen[value] then return true end
      _, last = string.find(record, key, last, true)
    end
  end
end

local function passes(record)
  for index, test in ipairs(tests) do
    if not hasField(record, test) then
      -- It is the likeliest to fail the next one too.
      tests[1], tests[index] = test, tests[1]
      return orWith and string.find(record, orWith, 1, true)
    end
  end
  return true
end

for _, test in ipairs(tests) do test.seen = {} end
local page, found = redis.call('XREVRANGE', KEYS[1], before, oldest, 'COUNT', count), {}
for _, entry in ipairs(page) do
  local record = entry[2][2]
  if passes(record) and tonumber(entry[2][4]) > now then table.insert(found, { entry[1], record }) end
end
return { #page == count and page[count][1], found }
`;

/** Orders the records of all shards: the two halves of a stream's id, then the shard. */
type Position = [ms: number, sequence: number, shard: number];

interface Head {
  position: Position;
  record: string;
  rest: AsyncGenerator<Omit<Head, "rest">>;
}

export async function* searchAudit(
  link: Link,
  keys: Keys,
  { since = 0, after, tests = [], orWith, channelId }: AuditSearch & { channelId?: string },
): AsyncIterable<FoundRecord> {
  const scripts = new PQueue({ concurrency: SCRIPTS_AT_ONCE });
  const sieve = encode(tests.map(forScript));

  async function* recordsOf(shard: number): Head["rest"] {
    let before: string | null = startOf(shard, after);
    for (let count = FIRST_STRETCH; before; count = Math.min(4 * count, LONGEST_STRETCH)) {
      const args = [before, wholeMs(since), count, Date.now(), sieve, ...(orWith ? [keyOf(orWith)] : [])];
      const [last, found]: [string | null, [id: string, record: string][]] = await scripts.add(() =>
        link.run<[string | null, [string, string][]]>(SIFT, [keys.audit(shard)], args),
      );
      for (const [id, record] of found) {
        const [ms = 0, sequence = 0] = id.split("-").map(Number);
        yield { position: [ms, sequence, shard], record };
      }
      before = last && `(${last}`;
    }
  }

  /** Oldest first. */
  const heads: Head[] = [];
  async function advance(rest: Head["rest"]): Promise<void> {
    const { done, value } = await rest.next();
    if (done) return;
    const place = heads.findLastIndex(({ position }) => isBefore(position, value.position)) + 1;
    heads.splice(place, 0, { ...value, rest });
  }

  const shards = channelId === undefined ? ALL_SHARDS : [shardOf(channelId)];
  await Promise.all(shards.map((shard) => advance(recordsOf(shard))));
  for (let head = heads.pop(); head; head = heads.pop()) {
    yield { cursor: head.position.join("-"), record: decode(head.record) };
    await advance(head.rest);
  }
}

const isBefore = (a: Position, b: Position): boolean => (a[0] - b[0] || a[1] - b[1] || a[2] - b[2]) < 0;

/** Null for a cursor that this store did not give. */
function startOf(shard: number, after: string | undefined): string | null {
  if (after === undefined) return "+";
  const [, id, itsShard] = /^([1-9]\d{0,14}-\d{1,9})-(\d+)$/.exec(after) ?? [];
  if (!id) return null;
  return shard < Number(itsShard) ? id : `(${id}`;
}

/** Without its opening quote, since a search is quicker from a rarer character. */
const keyOf = (field: string): string => `${field}":`;

function forScript(test: FieldTest): object {
  if ("from" in test) return { keys: [keyOf(test.field)], from: test.from, to: test.to };
  return { keys: test.fields.map(keyOf), pattern: spellingsOf(test.contains).map(bytesOf).join("") };
}

/** Lua's patterns match bytes, so each byte of a character may be any of those in its spellings. */
function bytesOf(spellings: string[]): string {
  const members = spellings.join("").replace(/[%\]^-]/g, "%$&");
  return `[${members}]`.repeat(Buffer.byteLength(spellings[0] ?? ""));
}
