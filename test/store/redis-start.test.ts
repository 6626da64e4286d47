import { describe, expect, it, onTestFinished } from "vitest";
import { FORMAT_VERSION } from "../../src/ports/store.js";
import { parseAddress } from "../../src/store/redis/address.js";
import { jobClient } from "../../src/store/redis/clients.js";
import { type RedisOptions, redisServerPath, startRedis } from "../support/redis.js";
import {
  anAppend,
  closedAfterTest,
  heldWorker,
  ID,
  inspect,
  openTestRedis,
  PATIENT,
  setupError,
  spawnReplica,
} from "./fixtures.js";

const PASSWORD = "s3cret /?#%@: word";
const server = async (options?: RedisOptions) => closedAfterTest(await startRedis(options));

function withLogin(url: string, login: string) {
  const { protocol, host } = new URL(url);
  return `${protocol}//${login}${host}`;
}

describe("REDIS_URL", () => {
  it.each([
    ["redis://cache", { host: "cache", port: 6379, options: { db: 0, password: undefined } }],
    [
      "redis://bot:a%2Fb@[::1]:7000/3",
      { host: "::1", port: 7000, options: { db: 3, username: "bot", password: "a/b" } },
    ],
    ["rediss://cache.test/?family=6", { options: { family: 6, tls: { servername: "cache.test" } } }],
    ["redis://:a@b:c@cache", { host: "cache", options: { password: "a@b:c" } }],
    [
      "redis+sentinel://bot:a%2Fb@one,[::1]:5000/my-primary/2?sentinel_username=s&sentinel_password=c+%26d",
      {
        label: "one:26379,[::1]:5000/my-primary",
        options: {
          sentinels: [
            { host: "one", port: 26379 },
            { host: "::1", port: 5000 },
          ],
          name: "my-primary",
          db: 2,
          username: "bot",
          password: "a/b",
          sentinelUsername: "s",
          sentinelPassword: "c+&d",
        },
      },
    ],
  ])("reads %s", (url, address) => {
    expect(parseAddress(url)).toMatchObject(address);
  });

  it.each([
    "cache:6379",
    "http://cache",
    "redis://",
    "redis://cache/one",
    "redis://cache?tls=1",
    "redis://:s3cret%@cache",
    "redis://:s3cret#x@cache",
    "redis://s3cret:1#x@cache",
    "redis://s3cret:1/x@cache",
    "redis://one,two",
    "redis://cache?sentinel_password=s3cret",
    "redis-sentinel://one/name",
    "redis+sentinel://:s3cret@one,two",
    "redis+sentinel://one,/name",
    "redis+sentinel://one:x/name",
    "redis+sentinel://one/name?password=s3cret",
    "redis+sentinel://s3cret:1/x@one/name",
  ])("refuses %s without repeating it", (url) => {
    expect(() => parseAddress(url)).toThrow(setupError(/^REDIS_URL is not a Redis URL(?!.*s3cret)/));
  });
});

describe.skipIf(!redisServerPath)("starting on Redis", () => {
  it("explains a server that is down, or that dies as it is reached", async () => {
    const redis = await server({ password: PASSWORD });
    redis.freeze();
    const frozen = expect(openTestRedis(redis.url)).rejects.toEqual(
      setupError(/Check that Redis is running/),
    );
    await redis.kill();
    await frozen;
    await expect(openTestRedis(redis.url)).rejects.toEqual(
      setupError(/^(?!.*s3cret).*127\.0\.0\.1:\d+.*ECONNREFUSED.*Check that Redis is running/),
    );
  });

  it("explains a cluster that is down, and lets a worker finish connecting to one", async () => {
    const { url } = await server({
      config: { "cluster-enabled": "yes", "cluster-announce-ip": "127.0.0.1" },
    });
    await inspect(url).call("CLUSTER", "ADDSLOTS", 0);
    await expect(openTestRedis(url)).rejects.toEqual(setupError(/Check that the cluster is up/));

    const client = jobClient(parseAddress(url), true);
    onTestFinished(() => client.disconnect());
    await expect.poll(() => client.status).toBe("ready");
  });

  it("takes a password, and explains a wrong or missing one", async () => {
    const { url } = await server({ password: PASSWORD });
    expect(await (await openTestRedis(url)).store.append(anAppend())).toBe("stored");
    await expect(openTestRedis(withLogin(url, ":s3cret-typo@"))).rejects.toEqual(
      setupError(/^(?!.*s3cret).*Correct the user name and password/),
    );
    await expect(openTestRedis(withLogin(url, ""))).rejects.toEqual(setupError(/Add the password/));
  });

  it("hides a password that the server quotes back", async () => {
    const { url } = await server({ config: { "rename-command": ["AUTH", "HIDDEN"] } });
    await expect(openTestRedis(withLogin(url, ":s3cret@"))).rejects.toEqual(
      setupError(/^(?!.*s3cret).*unknown command/),
    );
  });

  it("works for a user who is confined to Errand's keys and to safe commands", async () => {
    const { url } = await server();
    await inspect(url).acl(
      "SETUSER",
      "bot",
      "on",
      ">pw",
      "~errand:*",
      "resetchannels",
      "&errand:*",
      "+@all",
      "-@dangerous",
      "+info",
    );
    const { store, scheduler, log } = await openTestRedis(withLogin(url, "bot:pw@"));
    const worker = heldWorker();
    await scheduler.start(worker);
    await store.append(anAppend());
    await scheduler.wake(ID);
    await expect.poll(worker.stepped).toEqual([ID]);
    expect(log.lines.warn).toEqual([]);
  });

  it("uses the database that the URL names, and refuses one that does not exist", async () => {
    const { url } = await server();
    await (await openTestRedis(`${url}/2`)).store.append(anAppend());
    expect(await inspect(url).dbsize()).toBe(0);
    await expect(openTestRedis(`${url}/99`)).rejects.toEqual(setupError(/Remove the database number/));
  });

  it("speaks TLS to a server whose authority it is given, and to no other", PATIENT, async () => {
    const { url, caFile } = await server({ tls: true, password: PASSWORD });
    await expect(openTestRedis(url)).rejects.toEqual(
      setupError(/^(?!.*s3cret).*self.signed.*NODE_EXTRA_CA_CERTS/),
    );
    await expect(openTestRedis(url.replace("rediss", "redis"))).rejects.toEqual(
      setupError(/rediss:\/\/ if it uses TLS/),
    );
    const replica = spawnReplica(url, { NODE_EXTRA_CA_CERTS: caFile });
    await expect.poll(() => replica.lines, PATIENT).toContain("ready");
    replica.child.stdin.end();
    expect(await replica.exited).toEqual([0, null]);
  });

  it("records the format, and refuses a newer one", async () => {
    const { url } = await server();
    const redis = inspect(url);
    await openTestRedis(url);
    expect(await redis.get("errand:format")).toBe(String(FORMAT_VERSION));
    await redis.incr("errand:format");
    for (const readOnly of [false, true]) {
      await expect(openTestRedis(url, { readOnly })).rejects.toEqual(setupError(/Upgrade Errand/));
    }
  });

  const noConfig = { "rename-command": ["CONFIG", "HIDDEN"] };
  it.each<[string, RedisOptions["config"], RegExp[]]>([
    ["a durable server", {}, []],
    ["snapshots alone", { appendonly: "no", save: ["60", "1"] }, []],
    ["nothing on disk", { appendonly: "no" }, [/nothing on disk.*appendonly yes/]],
    ["eviction", { "maxmemory-policy": "volatile-lru" }, [/may evict.*noeviction.*volatile-lru/]],
    ["eviction, without CONFIG", { ...noConfig, "maxmemory-policy": "allkeys-lru" }, [/may evict/]],
    ["no append-only file, without CONFIG", { ...noConfig, appendonly: "no" }, []],
  ])("warns as it should of %s", async (_, config, warnings) => {
    const { log } = await openTestRedis((await server({ config })).url);
    expect(log.lines.warn).toEqual(warnings.map((warning) => expect.stringMatching(warning)));
  });

  it("neither warns nor writes when it opens to read", async () => {
    const { url } = await server({ config: { appendonly: "no" } });
    const { store, log, close } = await openTestRedis(url, { readOnly: true });
    await store.load(ID);
    await close();
    expect(log.lines.warn).toEqual([]);
    expect(await inspect(url).dbsize()).toBe(0);
  });
});
