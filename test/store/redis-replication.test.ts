import { describe, expect, it } from "vitest";
import type { Store } from "../../src/ports/store.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import { startReplicatedRedis } from "../support/redis-replicas.js";
import {
  closedAfterTest,
  commitAndCheck,
  doctor,
  ID,
  inspect,
  openTestRedis,
  range,
  save,
  spreadId,
} from "./fixtures.js";

const RELEASED_ACL =
  "~errand:* ~errand-chat:* resetchannels &errand:* &errand-chat:* +@all -@dangerous +info";
const WAY_OUT = /Writes wait, because 0 of 1 .*`DEL errand:replicas`/;

async function open(replicas = 1) {
  const redis = closedAfterTest(await startReplicatedRedis({ replicas }));
  return { redis, ...(await openTestRedis(redis.url)) };
}

const reconnected = (store: Store) => expect.poll(() => store.load(ID)).toBeDefined();
const line = (pattern: RegExp) => expect.stringMatching(pattern);

describe.skipIf(!redisServerPath)("isReplicated", () => {
  it("is true without a replica, for a commit or its ancestors, with no WAIT and no write", async () => {
    const { url } = closedAfterTest(await startRedis());
    const { store } = await openTestRedis(url);
    const redis = inspect(url);
    for (const revision of ["a", "b", "c"]) await save(store, { revision });
    await redis.config("RESETSTAT");
    const answers = ["a", "b", "c", "never"].map((revision) => store.isReplicated?.(ID, revision));
    expect(await Promise.all(answers)).toEqual([true, true, true, false]);
    expect(await redis.info("commandstats")).not.toMatch(/cmdstat_(wait|set|hset):/);
    expect(await doctor(url)).toContainEqual(line(/^ok: It has no replica/));
  });

  it("needs every replica, and holds up nothing else while one stalls", async () => {
    const { redis, store } = await open(2);
    await expect.poll(() => commitAndCheck(store)).toBe(true);
    expect(await doctor(redis.url)).toContainEqual(line(/^ok: .*once 2 replicas have/));

    redis.replicas[1].link.stall();
    const primary = inspect(redis.primary.url);
    let answered = false;
    const checks = Promise.all(range(50).map((n) => commitAndCheck(store, spreadId(n))));
    checks.then(() => (answered = true));
    await expect.poll(() => primary.info("clients")).toContain("blocked_clients:1\r");
    expect(await save(store)).toBe("committed");
    expect(answered).toBe(false);
    expect(new Set(await checks)).toEqual(new Set([false]));

    redis.replicas[1].link.mend();
    await expect.poll(() => commitAndCheck(store)).toBe(true);
    await primary.config("SET", "maxmemory", "1");
    await expect.poll(() => commitAndCheck(store)).toBe(true);
  });

  it("is false during a cut, even after restarts, until the operator lets the replica go", async () => {
    const { redis, store, log } = await open();
    redis.replicas[0].link.cut();
    await redis.settled(0);
    expect(await commitAndCheck(store)).toBe(false);

    await redis.primary.restart();
    const late = await openTestRedis(redis.url);
    expect(late.log.lines.warn).toEqual([line(WAY_OUT)]);
    expect(await commitAndCheck(late.store)).toBe(false);
    expect(log.lines.warn).toContainEqual(line(WAY_OUT));
    expect(await doctor(redis.url)).toContainEqual(line(WAY_OUT));

    await inspect(redis.url).del("errand:replicas");
    await reconnected(store);
    expect([await commitAndCheck(store), await commitAndCheck(late.store)]).toEqual([true, true]);
  });

  it("is false for a commit that a failover lost, and starts afresh on the new primary", async () => {
    const { redis, store } = await open();
    await save(store, { revision: "kept" });
    await expect.poll(() => store.isReplicated?.(ID, "kept")).toBe(true);
    redis.replicas[0].link.cut();
    await save(store, { revision: "lost" });
    await redis.promote();
    expect(await store.isReplicated?.(ID, "lost")).toBe(false);
    await reconnected(store);
    expect((await store.load(ID)).revision).toBe("kept");
    expect(await commitAndCheck(store)).toBe(true);
    expect(await store.isReplicated?.(ID, "lost")).toBe(false);

    const { link } = await redis.addReplica();
    await expect.poll(() => commitAndCheck(store)).toBe(true);
    link.cut();
    await redis.settled(0);
    expect(await commitAndCheck(store)).toBe(false);
  });

  it("does not take a new connection's empty WAIT for a confirmation", async () => {
    const { redis, store, log } = await open();
    await expect.poll(() => commitAndCheck(store)).toBe(true);
    redis.replicas[0].link.stall();
    await save(store, { revision: "unsent" });
    redis.endpoint.cut();
    redis.endpoint.mend();
    await expect.poll(() => log.lines.info).toContainEqual(line(/Redis is back/));
    expect(await store.isReplicated?.(ID, "unsent")).toBe(false);
    redis.replicas[0].link.mend();
    await expect.poll(() => store.isReplicated?.(ID, "unsent")).toBe(true);
  });

  it("works under the documented ACL, and warns in place of waiting under a narrower one", async () => {
    const { redis } = await open();
    const as = async (user: string, rules: string) => {
      await inspect(redis.url).call("ACL", ["SETUSER", user, "on", ">pw", ...rules.split(" ")]);
      const url = redis.url.replace("//", `//${user}:pw@`);
      return { url, ...(await openTestRedis(url)) };
    };
    const usual = await as("usual", RELEASED_ACL);
    await expect.poll(() => commitAndCheck(usual.store)).toBe(true);
    expect(usual.log.lines.warn).toEqual([]);

    redis.replicas[0].link.stall();
    expect(await commitAndCheck(usual.store)).toBe(false);
    for (const command of ["WAIT", "INFO"]) {
      const { url, store, log } = await as(command, `${RELEASED_ACL} -${command}`);
      const warning = `does not let Errand run ${command}, so writes do not wait`;
      expect(await commitAndCheck(store)).toBe(true);
      expect(log.lines.warn).toEqual([expect.stringContaining(warning)]);
      expect(await doctor(url)).toContainEqual(line(new RegExp(`^warning: .*${warning}`)));
    }
  });

  it("works on a host that has removed INFO", async () => {
    const { url } = closedAfterTest(await startRedis({ config: { "rename-command": ["INFO", "HIDDEN"] } }));
    const { store, scheduler, log } = await openTestRedis(url);
    const stepped = new Promise((step) => scheduler.start({ step: async (id) => step(id), nudge() {} }));
    await scheduler.wake(ID);
    expect(await stepped).toBe(ID);
    expect(await commitAndCheck(store)).toBe(true);
    expect(log.lines.warn).toEqual([line(/does not let Errand run INFO/)]);
  });
});
