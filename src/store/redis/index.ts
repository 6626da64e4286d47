import type { Log } from "../../ports/log.js";
import { type Backend, FORMAT_VERSION, StoreFullError } from "../../ports/store.js";
import { requireKnownFormat } from "../format.js";
import { parseAddress } from "./address.js";
import { requestClient } from "./clients.js";
import { Keys } from "./keys.js";
import { Link } from "./link.js";
import { connect, explainFailure, findRisks, probeServer } from "./preflight.js";
import { Replication } from "./replication.js";
import { createScheduler } from "./scheduler.js";
import { createStore } from "./store.js";

export interface RedisOptions {
  url: string;
  log: Log;
  /** Begins every key, so that bots can share a server. */
  prefix?: string;
  /** Opening writes nothing and warns of nothing. */
  readOnly?: boolean;
}

export async function openRedis({
  url,
  log,
  prefix = "errand",
  readOnly = false,
}: RedisOptions): Promise<Backend> {
  const named = parseAddress(url);
  const keys = new Keys(prefix);
  const { address, cluster } = await probeServer(named).catch((error) => {
    throw explainFailure(error, named);
  });

  const link = new Link(requestClient(address, cluster), log);
  const replication = new Replication(link, keys, log);
  try {
    await connect(link.client);
    if (!readOnly) await recordFormat(link, keys, log);
    const version = await link.request((client) => client.get(keys.format));
    requireKnownFormat(Number(version), `Redis at ${address.label}`);
    const risks = readOnly ? [] : await findRisks(link.client);
    for (const { level, message, fields = {} } of risks) log[level](fields, message);
  } catch (error) {
    link.close();
    throw explainFailure(error, address);
  }

  if (!readOnly) await replication.watch();

  const scheduler = createScheduler(link, keys, address, readOnly, log);
  return {
    name: "Redis",
    store: createStore(link, keys, replication),
    scheduler,
    async close() {
      await scheduler.close();
      replication.close();
      link.close();
    },
  };
}

async function recordFormat(link: Link, keys: Keys, log: Log): Promise<void> {
  try {
    await link.request((client) => client.set(keys.format, FORMAT_VERSION, "NX"));
  } catch (error) {
    // A bot that runs can at least tell people why it does nothing.
    if (!(error instanceof StoreFullError)) throw error;
    log.error({}, error.message);
  }
}
