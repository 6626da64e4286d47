import { Cluster, type ClusterOptions, Command, Redis, type RedisOptions } from "ioredis";
import type { Address } from "./address.js";

export type Client = Redis | Cluster;

export const COMMAND_TIMEOUT_MS = 2000;

const retryDelayMs = (attempt: number): number => Math.min(attempt * 100, 1000);

const EVERY_CLIENT = {
  // Errand uses nothing of RESP3, and some proxies do not speak it.
  protocol: 2,
  // Replaces a link that died without closing.
  socketTimeout: 10_000,
  disconnectTimeout: 200,
  // After a failover, the old primary stays connected as a replica.
  reconnectOnError: (error: Error) => error.message.includes("READONLY"),
  // With Sentinel: leave the old primary as soon as a new one is announced, and pass over a silent Sentinel.
  failoverDetector: true,
  sentinelCommandTimeout: COMMAND_TIMEOUT_MS,
  sentinelReconnectStrategy: retryDelayMs,
} satisfies RedisOptions;

const ONE_ATTEMPT = {
  lazyConnect: true,
  retryStrategy: () => null,
  sentinelRetryStrategy: () => null,
  failoverDetector: false,
} satisfies RedisOptions;

/** For requests that someone waits on: it fails at once while Redis is away, and never resends. */
export function requestClient(address: Address, cluster: boolean): Client {
  const options = {
    commandTimeout: COMMAND_TIMEOUT_MS,
    maxRetriesPerRequest: 0,
    autoResendUnfulfilledCommands: false,
    lazyConnect: true,
  };
  // A Cluster keeps its offline queue, because it connects to each node on first use.
  return cluster
    ? clusterClient(address, options, { lazyConnect: true, retryDelayOnFailover: 0 })
    : singleClient(address, { ...options, enableOfflineQueue: false });
}

/** For taking jobs: it waits for as long as Redis is away. */
export function jobClient(address: Address, cluster: boolean): Client {
  const options = { maxRetriesPerRequest: null };
  // BullMQ awaits `connect` to recover, and a Cluster never settles that once its ready check has failed.
  return cluster
    ? clusterClient(address, options, { enableReadyCheck: false })
    : singleClient(address, options);
}

/**
 * For hearing nudges, from any one node, since a cluster passes each message to all of them.
 * The subscriber in ioredis's own Cluster retries without a pause while every node is down.
 */
export function subscriberClient(address: Address, requests: Client): Redis {
  const subscriber = singleClient(address, { maxRetriesPerRequest: null, autoResubscribe: false });
  if (!(requests instanceof Cluster)) return subscriber;
  let attempts = 0;
  return subscriber.on("reconnecting", () => {
    const nodes = requests.nodes();
    const { host, port } = nodes[attempts++ % nodes.length]?.options ?? address;
    Object.assign(subscriber.options, { host, port });
  });
}

/** For a first look at the server: one attempt, to the one node named. */
export function probeClient(address: Address): Redis {
  return singleClient(address, { ...ONE_ATTEMPT, enableReadyCheck: false });
}

/** Another connection to the server that holds `key`. It never reconnects. */
export function connectionTo(client: Client, key: string): Redis {
  const options = { ...ONE_ATTEMPT, enableOfflineQueue: false };
  if (client instanceof Redis) return client.duplicate(options);
  const [primary] = client.slots[new Command("get", [key]).getSlot()] ?? [];
  const node = client.nodes().find(({ options: { host, port } }) => `${host}:${port}` === primary);
  if (!node) throw new Error("No node of the cluster holds this shard.");
  return node.duplicate(options);
}

function singleClient({ host, port, options: login }: Address, options: RedisOptions): Redis {
  return new Redis({ host, port, ...login, ...EVERY_CLIENT, retryStrategy: retryDelayMs, ...options });
}

function clusterClient(address: Address, nodeOptions: RedisOptions, options: ClusterOptions): Cluster {
  return new Cluster([{ host: address.host, port: address.port }], {
    clusterRetryStrategy: retryDelayMs,
    slotsRefreshTimeout: COMMAND_TIMEOUT_MS,
    // Keeps the host's name, which its certificate is checked against.
    dnsLookup: (host, done) => done(null, host),
    redisOptions: { ...address.options, ...EVERY_CLIENT, ...nodeOptions },
    ...options,
  });
}
