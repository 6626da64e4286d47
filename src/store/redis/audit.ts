import PQueue from "p-queue";
import { ALL_SHARDS, type AuditSearch, type FoundRecord, shardOf } from "../../ports/store.js";
import { decode, wholeMs } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { sieveOf } from "./sieve.js";

/** How many records one request reads: few at first, since a page takes only some from each shard. */
const FIRST_STRETCH = 16;
const LONGEST_STRETCH = 512;
/** So that a turn's commands, which share the connection, never wait behind many. */
const READS_AT_ONCE = 4;

type Entry = [id: string, fieldsAndValues: string[]];

/** Orders the records of all shards: the two halves of a stream's id, then the shard. */
type Position = [ms: number, sequence: number, shard: number];

interface Head {
  position: Position;
  record: string;
  rest: AsyncGenerator<Omit<Head, "rest">>;
}

/** It sifts here and not in a script, which takes longer and holds up all else in Redis. */
export async function* searchAudit(
  link: Link,
  keys: Keys,
  search: AuditSearch & { channelId?: string },
): AsyncIterable<FoundRecord> {
  const { since = 0, after, channelId } = search;
  const reads = new PQueue({ concurrency: READS_AT_ONCE });
  const mayPass = sieveOf(search);

  async function read(shard: number, before: string, count: number): Promise<Entry[]> {
    return reads.add(() =>
      link.request((client) => client.xrevrange(keys.audit(shard), before, wholeMs(since), "COUNT", count)),
    );
  }

  async function* recordsOf(shard: number): Head["rest"] {
    let before = startOf(shard, after);
    for (let count = FIRST_STRETCH; before; count = Math.min(4 * count, LONGEST_STRETCH)) {
      const entries = await read(shard, before, count);
      const last = entries[count - 1];
      // The last is given even if it fails. Otherwise a shard with no match would be read to its end
      // before any other could answer, and the caller would have no chance to stop.
      const found = entries.filter((entry) => entry === last || mayPass(entry[1][1] ?? ""));
      for (const [id, [, record = "", , expiresAt]] of found) {
        const [ms = 0, sequence = 0] = id.split("-").map(Number);
        if (Number(expiresAt) > Date.now()) yield { position: [ms, sequence, shard], record };
      }
      before = last ? `(${last[0]}` : null;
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
