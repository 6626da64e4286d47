import type { Redis } from "ioredis";
import { messageOf } from "../../ports/errors.js";
import { type Finding, failure, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { Store } from "../../ports/store.js";
import { parseAddress } from "./address.js";
import { requestClient } from "./clients.js";
import { Keys } from "./keys.js";
import { Link } from "./link.js";
import { connect, findRisks, primariesOf, probeServer, readInfo } from "./preflight.js";
import { MAKE_ROOM } from "./refusals.js";
import { Replication } from "./replication.js";

const NEARLY_FULL_PERCENT = 90;
const NO_RISKS =
  "It reports no setting that loses data in a crash of its own. A power cut needs `appendfsync always`.";

/** For `errand doctor`, given the bot's store at `url`. Writes nothing. */
export async function* diagnoseRedis(url: string, store: Store, log: Log): AsyncGenerator<Finding> {
  const { address, cluster } = await probeServer(parseAddress(url));
  yield ok(`Redis answers at ${address.label}.`);
  const refusal = await store.checkWritable?.().catch((error) => failure(messageOf(error)));
  if (refusal) yield refusal;

  const link = new Link(requestClient(address, cluster), log);
  try {
    await connect(link.client);
    const risks = await findRisks(link.client);
    for (const { level, message } of risks) yield (level === "warn" ? failure : warning)(`${message}.`);
    if (risks.length === 0) yield ok(NO_RISKS);
    if (refusal) return;
    const percent = Math.max(...(await Promise.all(primariesOf(link.client).map(percentUsed))));
    if (percent >= NEARLY_FULL_PERCENT)
      yield warning(`Redis has used ${percent}% of \`maxmemory\`. ${MAKE_ROOM}`);
    yield await new Replication(link, new Keys("errand"), log).survey();
  } finally {
    link.close();
  }
}

async function percentUsed(node: Redis): Promise<number> {
  const info = await readInfo(node);
  const bytes = (name: string): number => Number(info.get(name) ?? 0);
  const used = bytes("used_memory") - bytes("mem_not_counted_for_evict");
  return bytes("maxmemory") > 0 ? Math.floor((100 * used) / bytes("maxmemory")) : 0;
}
