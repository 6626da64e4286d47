import { Cluster } from "ioredis";
import { pause } from "../../util/async.js";
import { QUEUE_NAME } from "./consumer.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { primariesOf } from "./preflight.js";

const SCAN_COUNT = 1000;
/** Over twice the interval at which a worker looks for stalled jobs. */
const HEARTBEAT_MS = 2500;
const POLL_MS = 100;

/** Every kind of key, by what follows the prefix. The first group names what the key is of. */
const KINDS = {
  conversation: /^\{\d+\}:(?:state|inbox):(.+)$/s,
  journal: /^\{\d+\}:journal:(.+)$/s,
  cards: /^\{(\d+)\}:cards$/,
  audit: /^\{(\d+)\}:audit$/,
  mark: /^\{\d+\}:((?:event|commit):.+)$/s,
  counter: /^\{count\}:(".*")$/s,
  bookmarks: /^\{bookmarks\}:values:(.*)$/s,
  shelf: /^\{shelf:(.+)\}:values$/s,
  /** Carried with what they index, or made anew from it. */
  index:
    /^(?:\{\d+\}:(?:due$|cards-expiry$|journal-(?:expiry|order):)|\{bookmarks\}:order:|\{shelf:.+\}:versions$)/s,
  /** Left out. They describe this server, or are wake-ups, which the sweep repeats from the due times. */
  local: /^(?:(?:format|replicas|importing|\{\d+\}:probe)$|\{queue\}:)/,
};

export interface Found {
  key: string;
  /** Undefined for a key that this version does not know. */
  kind: keyof typeof KINDS | undefined;
  name: string;
}

/** Every key with the prefix, on every primary, in pages. One may come twice. */
export async function* scanKeys(link: Link, keys: Keys): AsyncGenerator<Found[]> {
  const start = `${keys.prefix}:`;
  for (const node of primariesOf(link.client)) {
    let cursor = "0";
    do {
      const [next, page] = await link.request(() =>
        node.scan(cursor, "MATCH", `${start}*`, "COUNT", SCAN_COUNT),
      );
      yield page.map((key) => ({ key, ...classify(key.slice(start.length)) }));
      cursor = next;
    } while (cursor !== "0");
  }
}

function classify(rest: string): Omit<Found, "key"> {
  for (const [kind, pattern] of Object.entries(KINDS)) {
    const match = pattern.exec(rest);
    if (match) return { kind: kind as keyof typeof KINDS, name: match[1] ?? "" };
  }
  return { kind: undefined, name: rest };
}

/**
 * Every bot listens for nudges, but channels span databases. So a listener counts only if BullMQ's
 * check for stalled jobs, which leaves a key for a second, is running in this database.
 */
export async function isInUse(link: Link, keys: Keys): Promise<boolean> {
  const nodes = link.client instanceof Cluster ? link.client.nodes() : [link.client];
  const counts = await Promise.allSettled(
    nodes.map((node) => link.request(() => node.pubsub("NUMSUB", keys.nudges))),
  );
  if (counts.every((count) => count.status === "fulfilled" && count.value[1] === 0)) return false;
  const heartbeat = `${keys.queue}:${QUEUE_NAME}:stalled-check`;
  for (let waitedMs = 0; waitedMs < HEARTBEAT_MS; waitedMs += POLL_MS) {
    if (await link.request((client) => client.exists(heartbeat))) return true;
    await pause(POLL_MS);
  }
  return false;
}
