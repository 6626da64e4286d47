import { describe, expect, it } from "vitest";
import { redisServerPath, startRedis, startRedisCluster } from "../support/redis.js";
import {
  aCommit,
  anAppend,
  closedAfterTest,
  heldWorker,
  ID,
  inspect,
  openTestRedis,
  range,
  spreadId,
} from "./fixtures.js";

const durable = { appendfsync: "always", password: "s3cret" } as const;

describe.skipIf(!redisServerPath)("when Redis fails", () => {
  it("refuses the commit of an event that a failover has lost, since its repeat will be stored again", async () => {
    const { store } = await openTestRedis(closedAfterTest(await startRedis()).url);
    expect(await store.commit(aCommit({ consumed: 1 }))).toBe("stale");
  });

  it.each([
    { name: "one server", start: startRedis },
    { name: "a cluster", start: startRedisCluster },
  ])("refuses requests, resumes after a restart of $name, and closes while it is down", async ({ start }) => {
    const server = closedAfterTest(await start(durable));
    const { store, scheduler, log, close } = await openTestRedis(server.url);
    const worker = heldWorker();
    await scheduler.start(worker);
    await store.append(anAppend({ event: "before" }));

    await server.kill();
    await expect.poll(() => log.lines.warn).toContainEqual(expect.stringContaining("Lost the connection"));
    for (const _ of range(50)) {
      await expect(store.append(anAppend({ event: "refused" }))).rejects.toThrow(/Redis/);
      await scheduler.wake(ID);
    }
    await expect(store.count("k", 1, 1000)).rejects.toThrow(/Redis/);
    await expect(store.claimDue(0, 0)).rejects.toThrow(/Redis/);

    await server.restart();
    await expect.poll(() => store.load(ID)).toMatchObject({ inbox: ["before"] });
    await scheduler.wake(ID);
    await expect.poll(worker.stepped).toEqual([ID]);
    worker.nudges.length = 0;
    await expect.poll(() => scheduler.wake(ID).then(() => worker.nudges.length)).toBeGreaterThan(2);
    expect(log.lines.info).toEqual([expect.stringContaining("Redis is back")]);
    expect(log.lines.warn.length).toBeLessThanOrEqual(2);

    await server.kill();
    const stopping = scheduler.stop();
    worker.steps[0].finish();
    await stopping;
    await close();
    expect(log.lines.error).toEqual([]);
    expect(JSON.stringify(log.lines)).not.toContain("s3cret");
  });

  it("sweeps and nudges on the rest of a cluster while the node in its URL is down", async () => {
    const { nodes } = closedAfterTest(await startRedisCluster());
    const { store, scheduler, log } = await openTestRedis(nodes[1].url);
    const worker = heldWorker();
    await scheduler.start(worker);
    await scheduler.wake(ID);
    await expect.poll(worker.stepped).toEqual([ID]);
    await Promise.all(range(64).map((n) => store.append(anAppend({ conversationId: spreadId(n) }))));
    const doomed = inspect(nodes[1].url);
    const lostShards = await doomed.keys("*:due");
    expect(await doomed.keys("*{queue}*")).toEqual([]);
    doomed.disconnect();

    await nodes[1].kill();
    worker.nudges.length = 0;
    await expect.poll(() => store.claimDue(100, 100)).toHaveLength(64 - lostShards.length);
    await expect.poll(() => scheduler.wake(ID).then(() => worker.nudges.length)).toBeGreaterThan(2);
    await store.checkWritable?.();
    expect(log.lines.warn).toHaveLength(1);
  });

  it("begins work once Redis is back, if it went away before the start", async () => {
    const server = closedAfterTest(await startRedis());
    const { scheduler } = await openTestRedis(server.url);
    const worker = heldWorker();
    await server.kill();
    const starting = scheduler.start(worker);
    await server.restart();
    await starting;
    await expect.poll(() => scheduler.wake(ID).then(() => worker.nudges)).toContain(ID);
  });

  it("carries on after the server has dropped its scripts", async () => {
    const { url } = closedAfterTest(await startRedis());
    const { store } = await openTestRedis(url);
    await store.append(anAppend());
    await inspect(url).script("FLUSH");
    expect(await store.append(anAppend())).toBe("stored");
  });
});
