import type { Redis } from "ioredis";
import { messageOf } from "../../ports/errors.js";
import { type Finding, failure, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { Store } from "../../ports/store.js";
import { parseAddress } from "./address.js";
import { type Client, requestClient } from "./clients.js";
import { Keys } from "./keys.js";
import { Link } from "./link.js";
import { connect, primariesOf, probeServer, readInfo, warnOfDataLoss } from "./preflight.js";
import { MAKE_ROOM } from "./refusals.js";
import { Replication } from "./replication.js";

const NEARLY_FULL_PERCENT = 90;

/** For `errand doctor`, given the bot's store at `url`. Writes nothing. */
export async function* diagnoseRedis(url: string, store: Store, log: Log): AsyncGenerator<Finding> {
  const { address, cluster } = await probeServer(parseAddress(url));
  yield ok(`Redis answers at ${address.label}.`);
  const refusal = await store.checkWritable?.().catch((error) => failure(messageOf(error)));
  if (refusal) yield refusal;

  const link = new Link(requestClient(address, cluster), log);
  try {
    await connect(link.client);
    yield* await findRisks(link.client);
    if (refusal) return;
    const percent = Math.max(...(await Promise.all(primariesOf(link.client).map(percentUsed))));
    if (percent >= NEARLY_FULL_PERCENT)
      yield warning(`Redis has used ${percent}% of \`maxmemory\`. ${MAKE_ROOM}`);
    yield await new Replication(link, new Keys("errand"), log).survey();
  } finally {
    link.close();
  }
}

async function findRisks(client: Client): Promise<Finding[]> {
  const risks: Finding[] = [];
  // What a starting bot warns of loses data for certain; what it only mentions, after a crash.
  const as = (finding: typeof failure) => (_: object, message: string) => risks.push(finding(`${message}.`));
  await warnOfDataLoss(client, { debug() {}, info: as(warning), warn: as(failure), error: as(failure) });
  const verdict =
    "It reports no setting that loses data in a crash of its own. A power cut needs `appendfsync always`.";
  return risks.length > 0 ? risks : [ok(verdict)];
}

async function percentUsed(node: Redis): Promise<number> {
  const info = await readInfo(node);
  const bytes = (name: string): number => Number(info.get(name) ?? 0);
  const used = bytes("used_memory") - bytes("mem_not_counted_for_evict");
  return bytes("maxmemory") > 0 ? Math.floor((100 * used) / bytes("maxmemory")) : 0;
}
