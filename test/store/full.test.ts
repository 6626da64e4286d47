import fs, { rmSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { inspect as show } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { checkSqlite } from "../../src/cli/doctor/storage.js";
import { Database } from "../../src/store/sqlite/database.js";
import { createTables } from "../../src/store/sqlite/schema.js";
import { createStore } from "../../src/store/sqlite/store.js";
import { redisServerPath, startRedis, startRedisCluster } from "../support/redis.js";
import {
  anAppend,
  appendEntry,
  closedAfterTest,
  collect,
  doctor,
  HOUR,
  heldWorker,
  ID,
  inspect,
  JOURNAL,
  openTestRedis,
  recordingLog,
  save,
  setupError,
  temporaryDirectory,
} from "./fixtures.js";

const storeFull = (message: RegExp) =>
  expect.objectContaining({ name: "StoreFullError", message: expect.stringMatching(message) });

describe("a full SQLite disk", () => {
  it("refuses events whole and fails the check, until there is room", async () => {
    const database = closedAfterTest(Database.open(join(temporaryDirectory(), "errand.db")));
    await database.write(createTables);
    const store = createStore(database);
    const limitPages = (pages: number) =>
      database.write((sql) => sql.all(`PRAGMA max_page_count = ${pages}`));
    await store.checkWritable?.();
    await limitPages(1);

    const event = "x".repeat(3000);
    const send = (key: number) => store.append(anAppend({ key: String(key), event }));
    let stored = 0;
    const fill = async () => {
      while ((await send(stored)) === "stored") stored++;
    };
    await expect(fill()).rejects.toEqual(storeFull(/disk.*is full\. Free space/));
    await expect(store.checkWritable?.()).rejects.toEqual(storeFull(/disk.*is full/));
    expect((await store.load(ID)).inbox).toHaveLength(stored);

    await limitPages(1000);
    await store.checkWritable?.();
    expect(await send(stored)).toBe("stored");
  });

  it.each([
    [0, "failure", /is full\. Free space/],
    [50, "warning", /only 50 MB left/],
    [500, "ok", /State is kept in SQLite/],
  ])("with %i MB free gets doctor's %s", async (bavail, status, message) => {
    const folder = temporaryDirectory();
    const disk = { ...fs.statfsSync(folder), blocks: 1000, bavail, bsize: 1024 * 1024 };
    const statfs = vi.spyOn(fs, "statfsSync").mockReturnValue(disk);
    syncBuiltinESMExports();
    onTestFinished(() => {
      statfs.mockRestore();
      syncBuiltinESMExports();
    });
    const [finding] = await collect(checkSqlite(folder, recordingLog()));
    expect(finding).toEqual({ status, message: expect.stringMatching(message) });
  });
});

describe.skipIf(!redisServerPath)("a full Redis", () => {
  async function open() {
    const { url } = closedAfterTest(await startRedis());
    return { url, redis: inspect(url), ...(await openTestRedis(url)) };
  }

  it("refuses events whole and fails the check, until there is room", async () => {
    const { store, scheduler, redis } = await open();
    const worker = heldWorker();
    await scheduler.start(worker);
    const append = anAppend({ event: "private words" });
    await redis.config("SET", "maxmemory", "1");
    const error = await store.append(append).catch((error) => error);
    expect(error).toEqual(storeFull(/Redis is full.*Raise `maxmemory`/));
    expect(show(error, { depth: null })).not.toContain("private words");
    await expect(store.checkWritable?.()).rejects.toEqual(storeFull(/maxmemory/));
    expect(await redis.keys("errand:{10}*")).toEqual([]);

    await redis.config("SET", "maxmemory", "0");
    await store.checkWritable?.();
    expect(await redis.keys("*probe*")).toEqual([]);
    expect(await store.append(append)).toBe("stored");
    await scheduler.wake(ID);
    await expect.poll(worker.stepped).toEqual([ID]);
  });

  it("lets work in hand commit and count", async () => {
    const { store, redis } = await open();
    await store.append(anAppend());
    await redis.config("SET", "maxmemory", "1");
    const audit = { records: ["paid"], keepMs: HOUR };
    expect(await save(store, { consumed: 1, journals: [appendEntry("a")], audit })).toBe("committed");
    expect(await store.load(ID)).toMatchObject({ state: "state", inbox: [] });
    expect(await store.readJournal(JOURNAL)).toHaveLength(1);
    expect(await collect(store.readAudit({}))).toEqual(["paid"]);
    expect(await store.countAll([{ key: "tokens", windowMs: HOUR }], 5)).toEqual([5]);
    expect(await store.count("tokens", -2, HOUR)).toMatchObject({ total: 3 });
  });

  it("lets Errand start and say why it stores nothing, and is asked for jobs at a calm pace", async () => {
    const first = await open();
    await first.scheduler.wake(ID);
    await first.redis.config("SET", "maxmemory", "1");
    const { scheduler, log } = await openTestRedis(first.url);
    expect(log.lines.error).toEqual([expect.stringMatching(/Redis is full/)]);

    const worker = heldWorker();
    const startedAt = Date.now();
    await scheduler.start(worker);
    const refusals = () => log.lines.debug.filter((line) => line.includes("OOM")).length;
    await expect.poll(refusals).toBeGreaterThan(3);
    expect((Date.now() - startedAt) / refusals()).toBeGreaterThan(50);
    await first.redis.config("SET", "maxmemory", "0");
    await expect.poll(worker.stepped).toEqual([ID]);
  });

  it("gets a warning from doctor when nearly full, then a failure", async () => {
    const { url } = closedAfterTest(await startRedis());
    const redis = inspect(url);
    await redis.setrange("ballast", 30_000_000, "x");
    const used = Number(/used_memory:(\d+)/.exec(await redis.info("memory"))?.[1]);
    await redis.config("SET", "maxmemory", Math.round(used * 1.05));
    expect(await doctor(url)).toContainEqual(expect.stringMatching(/^warning: Redis has used 9\d%/));
    expect(await redis.keys("*")).toEqual(["ballast"]);
    await redis.config("SET", "maxmemory", "1");
    expect(await doctor(url)).toContainEqual(expect.stringMatching(/^failure: Redis is full/));
  });

  it("refuses everything whole while it cannot write to its disk", async () => {
    const directory = temporaryDirectory();
    const config = { dir: directory, appendonly: "no", save: ["3600", "1"] };
    const { url } = closedAfterTest(await startRedis({ config }));
    const { store } = await openTestRedis(url);
    await store.append(anAppend());
    rmSync(directory, { recursive: true });
    await inspect(url).bgsave();

    const misconf = storeFull(/disk \(MISCONF\).*Free space/);
    await expect.poll(() => store.checkWritable?.().catch((error) => error)).toEqual(misconf);
    await expect(store.append(anAppend())).rejects.toEqual(misconf);
    await expect(save(store, { consumed: 1 })).rejects.toEqual(misconf);
    expect(await doctor(url)).toContainEqual(expect.stringMatching(/^failure: .*MISCONF/));
    expect(await store.load(ID)).toEqual({ revision: undefined, state: undefined, inbox: ["hello"] });
  });

  it("fails the check if one node of a cluster is full", async () => {
    const { url, nodes } = closedAfterTest(await startRedisCluster());
    const { store } = await openTestRedis(url);
    await store.checkWritable?.();
    await inspect(nodes[2].url).config("SET", "maxmemory", "1");
    await expect(store.checkWritable?.()).rejects.toEqual(storeFull(/maxmemory/));
  });

  it("is told apart from a replica", async () => {
    const { url, store, redis } = await open();
    const gone = closedAfterTest(await startRedis());
    gone.freeze();
    await redis.replicaof("127.0.0.1", Number(new URL(gone.url).port));
    const message = /is a replica.* Point REDIS_URL at the primary\.$/;
    await expect(store.checkWritable?.()).rejects.toMatchObject({
      name: "Error",
      message: expect.stringMatching(message),
    });
    await expect(openTestRedis(url)).rejects.toEqual(setupError(message));
  });
});
