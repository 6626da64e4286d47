import { setTimeout as sleep } from "node:timers/promises";
import { Cluster, type Redis } from "ioredis";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Address } from "./address.js";
import { type Client, probeClient } from "./clients.js";
import { beforeDeadline } from "./deadline.js";

const CONNECT_TIMEOUT_MS = 8000;

/** What to do about a failed start, by the first pattern that its error matches. */
const FIXES: [RegExp, string][] = [
  [/No such master/, "In REDIS_URL, give the name that follows `sentinel monitor` in sentinel.conf."],
  [
    /sentinels are unreachable.*(NOAUTH|WRONGPASS)/,
    "End REDIS_URL with the Sentinels' own password, as in ?sentinel_password=password.",
  ],
  [/unknown command .sentinel/i, "After redis+sentinel://, list the Sentinels, not the Redis servers."],
  [/is a Sentinel/, "Write REDIS_URL as redis+sentinel://host:port/name."],
  [/NOAUTH/, "Add the password to REDIS_URL, as in redis://:password@host."],
  [/WRONGPASS|invalid password/, "Correct the user name and password in REDIS_URL."],
  [/NOPERM/, "Give this Redis user access to Errand's keys and channels, and to scripts."],
  [/DB index|SELECT is not allowed/, "Remove the database number from the end of REDIS_URL."],
  [/is a replica/, ""],
  [/altnames/, "In REDIS_URL, use a host name that the server's certificate lists."],
  [
    /certificate/i,
    "Renew the certificate if it has expired, or name its authority's file in NODE_EXTRA_CA_CERTS.",
  ],
  [
    /sentinels are unreachable/,
    "Check the Sentinels' hosts and ports. For TLS, write rediss+sentinel://, and name a private authority's " +
      "file in NODE_EXTRA_CA_CERTS.",
  ],
  [
    /cluster is down|startup nodes|slots cache/i,
    "Check that the cluster is up and each node announces an address that Errand can reach.",
  ],
];
const USUAL_FIX =
  "Check that Redis is running, and that REDIS_URL has its host and port, with rediss:// if it uses TLS " +
  "and redis:// if not. Without REDIS_URL, Errand stores its data in SQLite.";

export function explainFailure(error: unknown, { label }: Address): SetupError {
  if (error instanceof SetupError) return error;
  // A host with several addresses fails with one error for each, and no message of its own.
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error).trim();
  const fix = FIXES.find(([pattern]) => pattern.test(message))?.[1] ?? USUAL_FIX;
  // A server that does not know AUTH quotes the password back.
  const cause = message.replace(/,? with args beginning with.*|\.$/s, "");
  return new SetupError(`Cannot use Redis at ${label}: ${cause}. ${fix}`.trim());
}

/** `connect` alone says only that the connection closed, and ignores a refused database number. */
export async function connect(client: Client): Promise<void> {
  const failed = new Promise<never>((_, reject) => client.once("error", reject));
  await beforeDeadline(CONNECT_TIMEOUT_MS, Promise.race([failed, client.connect()]));
}

/** Refuses a server that is too old, and tells how to connect to it. */
export async function probeServer(address: Address): Promise<{ address: Address; cluster: boolean }> {
  // `connect` reports the first error; without a listener, ioredis would print any others.
  const probe = probeClient(address).on("error", () => {});
  try {
    await connect(probe);
    const [info, cluster] = await beforeDeadline(CONNECT_TIMEOUT_MS, readOnceLoaded(probe));
    if ((info.get("redis_mode") ?? info.get("server_mode")) === "sentinel")
      throw new Error("it is a Sentinel");
    const version = info.get("redis_version");
    if (version && version.localeCompare("6.2", "en", { numeric: true }) < 0) {
      throw new SetupError(
        `Redis at ${address.label} is version ${version}. Upgrade to 6.2 or later, or to Valkey.`,
      );
    }
    if (cluster?.includes("cluster_state:fail")) throw new Error("the cluster is down");
    // ioredis's ready check is an INFO.
    const options = { ...address.options, enableReadyCheck: info.size > 0 };
    return { address: { ...address, options }, cluster: cluster !== undefined };
  } finally {
    probe.disconnect();
  }
}

/** A server that is loading its data refuses CLUSTER, as if it were no cluster. */
async function readOnceLoaded(probe: Redis): Promise<[Info, cluster: string | undefined]> {
  for (;;) {
    const replies = await Promise.all([readInfo(probe), probe.cluster("INFO").catch(() => undefined)]);
    if (probe.status !== "ready") throw new Error("the connection closed");
    if (replies[0].get("loading") !== "1") return replies;
    await sleep(100);
  }
}

export function primariesOf(client: Client): Redis[] {
  return client instanceof Cluster ? client.nodes("master") : [client];
}

/** A `warn` loses data for certain, and an `info` after a crash. */
type Risk = { level: "warn" | "info"; message: string; fields?: object };

/** The settings that lose data, on any primary. */
export async function findRisks(client: Client): Promise<Risk[]> {
  const nodes = await Promise.all(primariesOf(client).map(readSettings));
  const withoutFile = nodes.filter(({ info }) => info.get("aof_enabled") === "0");
  const policy = nodes
    .map(({ info }) => info.get("maxmemory_policy"))
    .find((each) => each && each !== "noeviction");

  const risks: Risk[] = [];
  if (withoutFile.some(({ lacksSnapshots }) => lacksSnapshots)) {
    const message =
      "Redis keeps nothing on disk, so its restart loses conversations and approvals. Set `appendonly yes`";
    risks.push({ level: "warn", message });
  } else if (withoutFile.length > 0) {
    const message = "Redis has no append-only file, so its crash can lose recent work. Set `appendonly yes`";
    risks.push({ level: "info", message });
  }
  if (policy) {
    const message =
      "Redis may evict keys, which loses conversations and approvals. Set `maxmemory-policy noeviction`";
    risks.push({ level: "warn", message, fields: { policy } });
  }
  return risks;
}

type Info = Map<string | undefined, string | undefined>;

async function readSettings(node: Redis): Promise<{ info: Info; lacksSnapshots: boolean }> {
  // Many hosts forbid CONFIG, and only it tells whether snapshots are on.
  const [info, save] = await Promise.all([readInfo(node), node.config("GET", "save").catch(() => undefined)]);
  return { info, lacksSnapshots: Array.isArray(save) && save[1] === "" };
}

/** Empty where the user may not run INFO. */
export async function readInfo(node: Redis): Promise<Info> {
  return parseInfo(await node.info().catch(() => ""));
}

export function parseInfo(text: string): Info {
  return new Map([...text.matchAll(/^(\w+):(.*)$/gm)].map(([, name, value]) => [name, value]));
}
