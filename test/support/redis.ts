import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Redis } from "ioredis";
import { installedRedisServer } from "../../scripts/redis.js";

const HOST = "127.0.0.1";
const CLUSTER_BUS_OFFSET = 10_000;
const CLUSTER_SLOTS = 16_384;

export const redisServerPath: string | undefined =
  process.env.ERRAND_TEST_REDIS_SERVER || installedRedisServer();

export interface RedisOptions {
  /** `always` loses nothing to `kill()`. */
  appendfsync?: "always" | "everysec";
  password?: string;
  /** Serves only TLS, with a self-signed certificate. */
  tls?: boolean;
  /** More of redis.conf, by directive. These win over the defaults. */
  config?: Record<string, string | string[]>;
  /** Makes it a Sentinel, with these `sentinel` directives. */
  sentinel?: string[];
}

export interface TestRedis {
  url: string;
  /** With `tls`: the certificate to trust, as for NODE_EXTRA_CA_CERTS. */
  caFile?: string;
  /** As `kill -9`. The data on disk stays. */
  kill(): Promise<void>;
  /** Kills it if it runs, then starts it on the same port and data. */
  restart(): Promise<void>;
  /** Stops it answering, with its connections open, until the returned function is called. */
  freeze(): () => void;
  close(): Promise<void>;
}

const servers = new Set<ChildProcess>();
process.once("exit", () => {
  for (const server of servers) server.kill("SIGKILL");
});

/** A private server on a free loopback port, with its append-only file in a temporary folder. */
export async function startRedis(options: RedisOptions = {}): Promise<TestRedis> {
  const directory = await mkdtemp(join(tmpdir(), "errand-redis-"));
  const caFile = options.tls ? await createCertificate(directory) : undefined;
  const port = await freePort();
  const config = {
    bind: HOST,
    port: String(port),
    dir: directory,
    save: "",
    appendonly: options.sentinel ? "no" : "yes",
    appendfsync: options.appendfsync ?? "everysec",
    ...(options.password && { requirepass: options.password }),
    ...(caFile && {
      port: "0",
      "tls-port": String(port),
      "tls-cert-file": caFile,
      "tls-key-file": join(directory, "key.pem"),
      "tls-auth-clients": "no",
    }),
    ...options.config,
  };
  const args = Object.entries(config).flatMap(([name, value]) => [`--${name}`, value].flat());
  if (options.sentinel) {
    const file = join(directory, "sentinel.conf");
    await writeFile(file, options.sentinel.map((line) => `sentinel ${line}\n`).join(""));
    args.unshift(file, "--sentinel");
  }
  const credentials = options.password ? `:${encodeURIComponent(options.password)}@` : "";

  let server = await launch(args);
  const kill = async () => {
    if (!servers.has(server)) return;
    server.kill("SIGKILL");
    await once(server, "exit");
  };
  return {
    url: `${caFile ? "rediss" : "redis"}://${credentials}${HOST}:${port}`,
    caFile,
    kill,
    async restart() {
      await kill();
      server = await launch(args);
    },
    freeze() {
      server.kill("SIGSTOP");
      return () => void server.kill("SIGCONT");
    },
    async close() {
      await kill();
      await rm(directory, { recursive: true, force: true });
    },
  };
}

/** Three primaries. `url` names the first; `kill`, `restart` and `freeze` act on all of them. */
export async function startRedisCluster(
  options: Omit<RedisOptions, "tls"> = {},
): Promise<TestRedis & { nodes: TestRedis[] }> {
  const config = { "cluster-enabled": "yes", ...options.config };
  const start = () => startRedis({ ...options, config });
  const nodes = await Promise.all([start(), start(), start()]);
  const ports = nodes.map((node) => new URL(node.url).port);
  const onEach = async (work: (node: TestRedis, index: number) => Promise<void>) => {
    await Promise.all(nodes.map(work));
  };

  await onEach((node, index) =>
    withClient(node, async (client) => {
      const slots = Array.from({ length: CLUSTER_SLOTS }, (_, slot) => slot);
      const own = slots.filter((slot) => Math.floor((slot * nodes.length) / CLUSTER_SLOTS) === index);
      await client.call("CLUSTER", ["ADDSLOTS", ...own]);
      await client.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    }),
  );
  await onEach((node, index) =>
    withClient(node, async (client) => {
      for (const port of ports.slice(0, index)) await client.call("CLUSTER", "MEET", HOST, port);
    }),
  );
  await onEach((node) => clusterIsUp(node));

  return {
    url: nodes[0].url,
    nodes,
    kill: () => onEach((node) => node.kill()),
    async restart() {
      await onEach((node) => node.restart());
      await onEach((node) => clusterIsUp(node));
    },
    freeze() {
      const thaws = nodes.map((node) => node.freeze());
      return () => {
        for (const thaw of thaws) thaw();
      };
    },
    close: () => onEach((node) => node.close()),
  };
}

/** Like a hosted Redis that is sharded behind one address: no CLUSTER, yet one slot for each command. */
export async function startHiddenCluster(): Promise<TestRedis> {
  const node = await startRedis({
    config: { "cluster-enabled": "yes", "rename-command": ["CLUSTER", "HIDDEN"] },
  });
  await withClient(node, async (client) => {
    await client.call("HIDDEN", ["ADDSLOTS", ...Array(CLUSTER_SLOTS).keys()]);
  });
  await clusterIsUp(node, "HIDDEN");
  return node;
}

function clusterIsUp(node: TestRedis, command = "CLUSTER"): Promise<void> {
  return withClient(node, async (client) => {
    while (!String(await client.call(command, "INFO")).includes("cluster_state:ok")) await sleep(25);
  });
}

export async function withClient<Result>(
  node: TestRedis,
  work: (client: Redis) => Promise<Result>,
): Promise<Result> {
  const client = new Redis(node.url);
  try {
    return await work(client);
  } finally {
    client.disconnect();
  }
}

function launch(args: string[]): Promise<ChildProcess> {
  if (!redisServerPath) throw new Error("There is no Redis server. Run `npm test` once to fetch one.");
  const server = spawn(redisServerPath, args, { stdio: ["ignore", "pipe", "pipe"] });
  servers.add(server);
  return new Promise((resolve, reject) => {
    let output = "";
    const read = (chunk: Buffer) => {
      output = (output + chunk).slice(-4000);
      if (/Ready to accept connections|Sentinel ID is/.test(output)) resolve(server);
    };
    server.stdout.on("data", read);
    server.stderr.on("data", read);
    server.once("error", reject);
    server.once("exit", () => servers.delete(server));
    server.once("close", () => reject(new Error(`Redis did not start:\n${output}`)));
  });
}

/** Below the range that the system hands out, so nothing takes the port while its server is down. */
async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 22_000);
    if ((await isFree(port)) && (await isFree(port + CLUSTER_BUS_OFFSET))) return port;
  }
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once("error", () => resolve(false));
    probe.listen(port, HOST, () => probe.close(() => resolve(true)));
  });
}

async function createCertificate(directory: string): Promise<string> {
  const key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem";
  const subject = `-subj /CN=errand-test -addext subjectAltName=IP:${HOST}`;
  const args = `req -x509 -days 1 ${key} ${subject} -out certificate.pem`.split(" ");
  await promisify(execFile)("openssl", args, { cwd: directory });
  return join(directory, "certificate.pem");
}
