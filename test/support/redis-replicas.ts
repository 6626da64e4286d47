import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type RedisOptions, startRedis, type TestRedis, withClient } from "./redis.js";

const HOST = "127.0.0.1";
const PATIENCE_MS = 60_000;

/** Without these, a replica's first copy waits 5 s. */
export const QUICK_SYNC = { "repl-diskless-sync": "yes", "repl-diskless-sync-delay": "0" };

export const portOf = ({ url }: { url: string }) => Number(new URL(url).port);

export interface TestLink {
  port: number;
  /** Closes its connections and refuses new ones. */
  cut(): void;
  /** Keeps its connections open, and holds back what is sent on them. */
  stall(): void;
  /** Ends a cut or a stall. */
  mend(): void;
  /** Closes its connections, and sends new ones to another port. */
  redirect(port: number): void;
  close(): Promise<void>;
}

/** A TCP proxy to a loopback port. */
export async function startLink(target: number): Promise<TestLink> {
  const sockets = new Set<Socket>();
  let state: "open" | "cut" | "stalled" = "open";
  const forward = (from: Socket, to: Socket) => {
    sockets.add(from);
    from.setNoDelay().on("error", () => {});
    from.on("data", (chunk) => to.write(chunk));
    from.on("close", () => {
      sockets.delete(from);
      to.destroy();
    });
    if (state === "stalled") from.pause();
  };
  const server = createServer((near) => {
    if (state === "cut") return void near.destroy();
    const far = connect(target, HOST);
    forward(near, far);
    forward(far, near);
  });
  await once(server.listen(0, HOST), "listening");
  const enter = (next: typeof state, action: "destroy" | "pause" | "resume") => {
    state = next;
    for (const socket of sockets) socket[action]();
  };
  return {
    port: (server.address() as AddressInfo).port,
    cut: () => enter("cut", "destroy"),
    stall: () => enter("stalled", "pause"),
    mend: () => enter("open", "resume"),
    redirect(port) {
      target = port;
      enter("open", "destroy");
    },
    async close() {
      enter("cut", "destroy");
      await once(server.close(), "close");
    },
  };
}

export interface TestReplica extends TestRedis {
  /** Carries its replication. */
  link: TestLink;
}

export interface ReplicatedRedis {
  /** Always leads to the primary, like a host's endpoint. */
  url: string;
  /** Carries the connections to `url`. */
  endpoint: TestLink;
  readonly primary: TestRedis;
  readonly replicas: TestReplica[];
  /** Starts one more replica of the current primary, and waits until it has caught up. */
  addReplica(): Promise<TestReplica>;
  /** Kills the primary, and promotes a replica with whatever it has received. Others follow it. */
  promote(replica?: TestReplica): Promise<void>;
  /** Waits until the primary lists this many replicas, and they have all its writes. */
  settled(count?: number): Promise<void>;
  close(): Promise<void>;
}

/** A primary, and replicas that each follow it through a link of their own. */
export async function startReplicatedRedis({
  replicas: count = 1,
  ...options
}: Omit<RedisOptions, "tls"> & { replicas?: number } = {}): Promise<ReplicatedRedis> {
  const started: { close(): Promise<void> }[] = [];
  const keep = <Resource extends (typeof started)[0]>(resource: Resource) => {
    started.push(resource);
    return resource;
  };
  const config = { ...QUICK_SYNC, masterauth: options.password ?? "", ...options.config };
  const start = async () => keep(await startRedis({ ...options, config }));
  let primary = await start();
  let replicas: TestReplica[] = [];
  const endpoint = keep(await startLink(portOf(primary)));
  const settled = (expected = replicas.length) => hasReplicas(primary, expected);

  async function attach() {
    const replica = { ...(await start()), link: keep(await startLink(portOf(primary))) };
    await command(replica, "REPLICAOF", HOST, replica.link.port);
    replicas.push(replica);
    return replica;
  }
  await Promise.all(Array.from({ length: count }, attach));
  await settled();

  return {
    url: primary.url.replace(/\d+$/, String(endpoint.port)),
    endpoint,
    get primary() {
      return primary;
    },
    get replicas() {
      return replicas;
    },
    settled,
    async addReplica() {
      const replica = await attach();
      await settled();
      return replica;
    },
    async promote(replica = replicas[0]) {
      replica.link.cut();
      await primary.kill();
      await command(replica, "REPLICAOF", "NO", "ONE");
      primary = replica;
      replicas = replicas.filter((other) => other !== replica);
      for (const { link } of replicas) link.redirect(portOf(primary));
      endpoint.redirect(portOf(primary));
    },
    async close() {
      await Promise.all(started.map((resource) => resource.close()));
    },
  };
}

export interface SentinelRedis {
  /** For REDIS_URL. */
  url: string;
  /** As they were at the start. */
  primary: TestRedis;
  replica: TestRedis;
  sentinel: TestRedis;
  /** Promotes the replica while the primary still runs. Killing the primary does so too. */
  failOver(): Promise<void>;
  /** Waits until the Sentinel names the replica as primary. */
  promoted(): Promise<void>;
  close(): Promise<void>;
}

/** A primary named `errand`, a replica and one Sentinel. Sentinel would route around a link, so there is none. */
export async function startSentinelRedis({
  password,
  sentinelPassword,
}: {
  password?: string;
  sentinelPassword?: string;
} = {}): Promise<SentinelRedis> {
  const config = { ...QUICK_SYNC, masterauth: password ?? "" };
  const primary = await startRedis({ password, config });
  const replica = await startRedis({
    password,
    config: { ...config, replicaof: [HOST, `${portOf(primary)}`] },
  });
  await hasReplicas(primary, 1);
  const sentinel = await startRedis({
    password: sentinelPassword,
    sentinel: [
      `monitor errand ${HOST} ${portOf(primary)} 1`,
      "down-after-milliseconds errand 1000",
      "failover-timeout errand 3000",
      ...(password ? [`auth-pass errand ${JSON.stringify(password)}`] : []),
    ],
  });
  const ask = async (question: string) => String(await command(sentinel, "SENTINEL", question, "errand"));
  await until(async () => /flags,slave,.*master-link-status,ok/.test(await ask("REPLICAS")));
  const promoted = () =>
    until(async () => (await ask("GET-MASTER-ADDR-BY-NAME")).endsWith(`,${portOf(replica)}`));

  const login = password ? `:${encodeURIComponent(password)}@` : "";
  const query = sentinelPassword ? `?sentinel_password=${encodeURIComponent(sentinelPassword)}` : "";
  return {
    url: `redis+sentinel://${login}${HOST}:${portOf(sentinel)}/errand${query}`,
    primary,
    replica,
    sentinel,
    promoted,
    async failOver() {
      await ask("FAILOVER");
      await promoted();
    },
    async close() {
      await Promise.all([sentinel, primary, replica].map((server) => server.close()));
    },
  };
}

/** A replica is listed as online a moment before writes reach it, so this waits for one to arrive. */
function hasReplicas(primary: TestRedis, count: number): Promise<void> {
  return until(() =>
    withClient(primary, async (client) => {
      if (!(await client.info("replication")).includes(`connected_slaves:${count}\r`)) return false;
      await client.multi().set("settled", 1).del("settled").exec();
      return (await client.wait(count, 200)) === count;
    }),
  );
}

function command(server: TestRedis, name: string, ...args: (string | number)[]): Promise<unknown> {
  return withClient(server, (client) => client.call(name, args));
}

async function until(condition: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Redis never came to: ${condition}`);
    await sleep(25);
  }
}
