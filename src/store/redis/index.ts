import type { Log } from "../../ports/log.js";
import { type Backend, FORMAT_VERSION, StoreFullError } from "../../ports/store.js";
import { unfinishedImport } from "../backup/unfinished.js";
import { requireKnownFormat } from "../format.js";
import { type Address, parseAddress } from "./address.js";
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

export interface Connection {
  link: Link;
  keys: Keys;
  address: Address;
}

export async function openRedis({ readOnly = false, ...options }: RedisOptions): Promise<Backend> {
  const { log } = options;
  const { link, keys, address } = await openConnection(options, readOnly ? "read" : "run");
  const replication = new Replication(link, keys, log);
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

/** Writes and warns only in order to run. Only an import may open what an import has left unfinished. */
export async function openConnection(
  { url, log, prefix = "errand" }: Omit<RedisOptions, "readOnly">,
  purpose: "run" | "read" | "import",
): Promise<Connection> {
  const named = parseAddress(url);
  const keys = new Keys(prefix);
  const { address, cluster } = await probeServer(named).catch((error) => {
    throw explainFailure(error, named);
  });

  const link = new Link(requestClient(address, cluster), log);
  try {
    await connect(link.client);
    if (purpose === "run") await recordFormat(link, keys, log);
    const [version, importing] = await link.request((client) =>
      Promise.all([client.get(keys.format), client.get(keys.importing)]),
    );
    requireKnownFormat(Number(version), `Redis at ${address.label}`);
    if (importing && purpose !== "import") throw unfinishedImport(`Redis at ${address.label}`);
    const risks = purpose === "run" ? await findRisks(link.client) : [];
    for (const { level, message, fields = {} } of risks) log[level](fields, message);
    return { link, keys, address };
  } catch (error) {
    link.close();
    throw explainFailure(error, address);
  }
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
