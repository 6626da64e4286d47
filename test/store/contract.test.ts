import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import {
  redisServerPath,
  startHiddenCluster,
  startRedis,
  startRedisCluster,
  type TestRedis,
} from "../support/redis.js";
import {
  heldWorker,
  ID,
  openTestRedis,
  openTestSqlite,
  range,
  spreadId,
  temporaryDirectory,
} from "./fixtures.js";
import { schedulerContract } from "./scheduler-contract.js";
import { storeContract } from "./store-contract.js";

describe("SQLite", () => {
  const open = () => openTestSqlite(temporaryDirectory());
  describe("store", () => storeContract(open));
  describe("scheduler", () => schedulerContract(open));
});

describe.skipIf(!redisServerPath).each([
  { name: "Redis", start: startRedis },
  { name: "Redis Cluster", start: startRedisCluster },
  { name: "Redis that hides CLUSTER", start: startHiddenCluster },
])("$name", ({ start }) => {
  let server: TestRedis;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server.close());
  const open = (prefix = randomUUID()) => openTestRedis(server.url, { prefix });

  describe("store", () => storeContract(open));
  describe("scheduler", () => schedulerContract(open));

  describe("two replicas", () => {
    async function replicas() {
      const prefix = randomUUID();
      return [
        { ...(await open(prefix)), worker: heldWorker() },
        { ...(await open(prefix)), worker: heldWorker() },
      ];
    }

    it("nudges a step on the other replica, and runs none beside it", async () => {
      const [a, b] = await replicas();
      await a.scheduler.start(a.worker);
      await b.scheduler.wake(ID);
      await expect.poll(a.worker.stepped).toEqual([ID]);
      await b.scheduler.start(b.worker);
      a.worker.nudges.length = 0;

      await b.scheduler.wake(ID);
      await b.scheduler.wake(spreadId(1));
      await expect.poll(() => a.worker.nudges).toContain(ID);
      await expect.poll(() => [...a.worker.stepped(), ...b.worker.stepped()]).toEqual([ID, spreadId(1)]);
    });

    it("hands over what is woken during and after a stop", async () => {
      const [a, b] = await replicas();
      await a.scheduler.start(a.worker);
      await a.scheduler.wake(ID);
      await expect.poll(a.worker.stepped).toEqual([ID]);
      await b.scheduler.start(b.worker);

      const stopping = a.scheduler.stop();
      await a.scheduler.wake(ID);
      a.worker.steps[0].finish();
      await stopping;
      await a.scheduler.wake(spreadId(1));
      await a.close();
      await expect.poll(() => b.worker.stepped().sort()).toEqual([spreadId(1), ID]);
      expect(a.worker.stepped()).toEqual([ID]);
    });

    it("loses no job that a replica was fetching as it stopped", async () => {
      const [a, b] = await replicas();
      const ids = range(200).map(spreadId);
      await Promise.all(ids.map((id) => a.scheduler.wake(id)));
      const stepped: string[] = [];
      await a.scheduler.start({
        async step(id) {
          if (stepped.push(id) === 20) setImmediate(() => a.scheduler.stop());
        },
        nudge() {},
      });
      await expect.poll(() => stepped.length).toBeGreaterThanOrEqual(20);
      await b.scheduler.start(b.worker);
      await expect.poll(() => [...stepped, ...b.worker.stepped()].sort()).toEqual(ids.sort());
    });
  });
});
