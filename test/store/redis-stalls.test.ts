import { describe, expect, it } from "vitest";
import { redisServerPath, startRedis } from "../support/redis.js";
import {
  closedAfterTest,
  heldWorker,
  ID,
  inspect,
  openTestRedis,
  PATIENT,
  spawnReplica,
} from "./fixtures.js";

describe.skipIf(!redisServerPath)("when a process stalls or dies", PATIENT, () => {
  it("steps a killed worker's conversation elsewhere", async () => {
    const { url } = closedAfterTest(await startRedis());
    const replica = spawnReplica(url);
    const { scheduler } = await openTestRedis(url);
    await scheduler.wake(ID);
    await expect.poll(() => replica.lines, PATIENT).toContain(`step ${ID}`);
    await replica.kill();
    const worker = heldWorker();
    await scheduler.start(worker);
    await expect.poll(worker.stepped, PATIENT).toEqual([ID]);
  });

  it("aborts a step whose lock has gone, and steps again only after it has returned", async () => {
    const { url } = closedAfterTest(await startRedis());
    const { scheduler } = await openTestRedis(url);
    const redis = inspect(url);
    const worker = heldWorker();
    const signals: AbortSignal[] = [];
    const neverLost = new AbortController().signal;
    await scheduler.start({
      ...worker,
      step(id, lost) {
        signals.push(lost);
        return worker.step(id, neverLost);
      },
    });
    await scheduler.wake(ID);
    await expect.poll(worker.stepped).toEqual([ID]);

    const [lock] = await redis.keys("*:lock");
    await redis.del(lock);
    await expect.poll(() => signals[0].aborted).toBe(true);
    await expect.poll(() => redis.exists(lock)).toBe(1);
    expect(worker.stepped()).toEqual([ID]);
    worker.steps[0].finish();
    await expect.poll(worker.stepped).toEqual([ID, ID]);
    expect(signals[1].aborted).toBe(false);
    worker.steps[1].finish();
  });

  it("gives up on requests to a frozen Redis, and lets the process exit", async () => {
    const server = closedAfterTest(await startRedis());
    const replica = spawnReplica(server.url);
    const { store, scheduler } = await openTestRedis(server.url);
    await expect.poll(() => replica.lines, PATIENT).toContain("ready");
    server.freeze();
    replica.child.stdin.end();
    await Promise.all([expect(store.load(ID)).rejects.toThrow(/Redis/), scheduler.wake(ID)]);
    expect(await replica.exited).toEqual([0, null]);
  });
});
