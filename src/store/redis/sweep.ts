import { shardOf } from "../../ports/store.js";
import { wholeMs } from "../encoding.js";
import type { Keys } from "./keys.js";
import type { Link } from "./link.js";
import { CLAIM_DUE, FIND_DUE } from "./scripts.js";

const CLAIM_BATCH = 500;

/**
 * Finds first and claims second, because a script must be told the keys that it reads. With nothing
 * due, that is one command to a single server, or one for each shard of a cluster.
 */
export async function claimDue(link: Link, keys: Keys, now: number, retryAt: number): Promise<string[]> {
  const times = [wholeMs(now), wholeMs(retryAt)];
  const dueByShard = await link.acrossShards((shards) =>
    link.run<string[][]>(FIND_DUE, keys.dueIndexes(shards), times),
  );
  const claims: Promise<string[]>[] = [];
  for (const due of dueByShard) {
    while (due[0] !== undefined) {
      const index = keys.due(shardOf(due[0]));
      const ids = due.splice(0, CLAIM_BATCH);
      const claimed = [index, ...ids.flatMap((id) => keys.conversation(id))];
      claims.push(link.run(CLAIM_DUE, claimed, [...times, ...ids]));
    }
  }
  return link.gather(claims);
}
