import { describe, expect, it, vi } from "vitest";
import {
  redisServerPath,
  startRedis,
  startRedisCluster,
  type TestRedis,
  withClient,
} from "../support/redis.js";
import { portOf, QUICK_SYNC, startSentinelRedis } from "../support/redis-replicas.js";
import {
  anAppend,
  closedAfterTest,
  commitAndCheck,
  heldWorker,
  ID,
  inspect,
  openTestRedis,
  PATIENT,
  range,
  setupError,
  spawnReplica,
  spreadId,
} from "./fixtures.js";

const passwords = { password: "s3cret/1", sentinelPassword: "s3cret&2" };

describe.skipIf(!redisServerPath)("Sentinel", () => {
  it.each(["dies", "is demoted"])("is followed by every connection when the primary %s", async (fate) => {
    const redis = closedAfterTest(await startSentinelRedis(passwords));
    const gone = await startRedis();
    await gone.close();
    const url = redis.url.replace("@", `@127.0.0.1:${portOf(gone)},`);
    const { store, scheduler, log } = await openTestRedis(url);
    const worker = heldWorker();
    await scheduler.start(worker);
    await store.append(anAppend({ conversationId: spreadId(1), event: "before" }));
    await expect.poll(() => commitAndCheck(store)).toBe(true);

    await (fate === "dies" ? redis.primary.kill() : redis.failOver());
    await redis.promoted();
    const promoted = inspect(redis.replica.url);
    const reachesNewPrimary = () =>
      store.setBookmark("test", "a", "b").then(() => promoted.exists("errand:{bookmarks}:values:test"));
    await expect.poll(reachesNewPrimary, PATIENT).toBe(1);
    expect((await store.load(spreadId(1))).inbox).toEqual(["before"]);
    await expect.poll(() => commitAndCheck(store), PATIENT).toBe(true);
    await expect.poll(() => promoted.pubsub("NUMSUB", "errand:nudges")).toEqual(["errand:nudges", 1]);
    await expect.poll(() => promoted.client("LIST")).toContain("cmd=bzpopmin");
    // A wake is only a hint, and is lost while its own connection is still finding the new primary.
    await expect.poll(() => scheduler.wake(ID).then(worker.stepped)).toEqual([ID]);
    await expect.poll(() => scheduler.wake(ID).then(() => worker.nudges)).toContain(ID);
    expect(JSON.stringify(log.lines)).not.toContain("s3cret");
  });

  it("explains each mistake in the URL, and lets a process exit once all is down", async () => {
    const { url, primary, sentinel, close } = closedAfterTest(await startSentinelRedis(passwords));
    const refuses = (wrong: string, fix: string) =>
      expect(openTestRedis(wrong)).rejects.toEqual(setupError(new RegExp(`^(?!.*s3cret).*${fix}`)));
    await refuses(url.replace("/errand", "/other"), "/other.*follows `sentinel monitor`");
    await refuses(url.replace(/\?.*/, ""), "Sentinels' own password");
    await refuses(`${url}typo`, "Sentinels' own password");
    await refuses(url.replace("@", "typo@"), "Correct the user name and password");
    await refuses(sentinel.url, "is a Sentinel.*redis\\+sentinel://");
    await refuses(
      `redis+sentinel://127.0.0.1:${portOf(primary)}/errand?sentinel_password=s3cret/1`,
      "list the Sentinels",
    );

    const bot = spawnReplica(url);
    await expect.poll(() => bot.lines, PATIENT).toContain("ready");
    await close();
    await refuses(url, "Check the Sentinels' hosts");
    bot.child.stdin.end();
    expect(await bot.exited).toEqual([0, null]);
  });

  it("is reached over TLS, as is its primary", async () => {
    const primary = closedAfterTest(await startRedis({ tls: true }));
    const { caFile = "" } = primary;
    const config = {
      "tls-cert-file": caFile,
      "tls-key-file": caFile.replace("certificate", "key"),
      "tls-ca-cert-file": caFile,
      "tls-replication": "yes",
    };
    const monitor = [`monitor errand 127.0.0.1 ${portOf(primary)} 1`];
    const sentinel = closedAfterTest(await startRedis({ tls: true, config, sentinel: monitor }));
    const url = `rediss+sentinel://127.0.0.1:${portOf(sentinel)}/errand`;
    await expect(openTestRedis(url)).rejects.toEqual(setupError(/NODE_EXTRA_CA_CERTS/));
    const bot = spawnReplica(url, { NODE_EXTRA_CA_CERTS: caFile });
    await expect.poll(() => bot.lines, PATIENT).toContain("ready");
    bot.child.stdin.end();
    expect(await bot.exited).toEqual([0, null]);
  });
});

/** Gossip lags behind replication, and until it catches up, CLUSTER FAILOVER says OK and does nothing. */
async function allKnowReplicaOf(primaryId: string, nodes: TestRedis[]) {
  for (const node of nodes) {
    await vi.waitFor(async () => {
      const view = String(await withClient(node, (client) => client.cluster("NODES")));
      expect(view).toContain(`slave ${primaryId}`);
      expect(view).not.toMatch(/handshake|disconnected/);
      expect(view.trim().split("\n")).toHaveLength(nodes.length);
    }, PATIENT);
  }
}

describe.skipIf(!redisServerPath)("a cluster", () => {
  it("holds up only the shards whose own replica is missing, and follows a promotion", async () => {
    const { url, nodes } = closedAfterTest(await startRedisCluster({ config: QUICK_SYNC }));
    const replica = closedAfterTest(await startRedis({ config: { "cluster-enabled": "yes" } }));
    const [ofPrimary, ofReplica] = [inspect(nodes[1].url), inspect(replica.url).on("error", () => {})];
    for (const node of nodes) await ofReplica.cluster("MEET", "127.0.0.1", portOf(node));
    const primaryId = await ofPrimary.cluster("MYID");
    await expect.poll(() => ofReplica.cluster("REPLICATE", primaryId)).toBe("OK");
    await expect.poll(() => ofPrimary.info("replication")).toContain("state=online");
    await allKnowReplicaOf(primaryId, [...nodes, replica]);

    const { store } = await openTestRedis(url);
    const refused = async () => {
      const answers = await Promise.all(range(64).map((n) => commitAndCheck(store, spreadId(n))));
      return answers.filter((answer) => !answer).length;
    };
    await expect.poll(refused).toBe(0);
    await replica.kill();
    expect(await refused()).toBe((await ofPrimary.keys("*:state:*")).length);

    await replica.restart();
    await expect.poll(refused, PATIENT).toBe(0);
    await allKnowReplicaOf(primaryId, [...nodes, replica]);
    await ofReplica.call("CLUSTER", "FAILOVER");
    await expect.poll(() => ofReplica.info("replication"), PATIENT).toContain("state=online");
    // A node that has not heard yet would point the client back at the old primary.
    await allKnowReplicaOf(await ofReplica.cluster("MYID"), [...nodes, replica]);
    await expect.poll(refused, PATIENT).toBe(0);
    const thaw = nodes[1].freeze();
    expect(await refused()).toBe((await ofReplica.keys("*:state:*")).length);
    thaw();
  });
});
