import { describe, expect, it } from "vitest";
import { DEDUPLICATION_MS } from "../../src/ports/store.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import {
  anAppend,
  anEntry,
  appendEntry,
  closedAfterTest,
  DAY,
  HOUR,
  ID,
  inspect,
  JOURNAL,
  openTestRedis,
  PATIENT,
  range,
  save,
  spreadId,
} from "./fixtures.js";

async function open() {
  const { url } = closedAfterTest(await startRedis());
  return { ...(await openTestRedis(url)), redis: inspect(url) };
}

describe.skipIf(!redisServerPath)("Redis keys", () => {
  it("all expire, but for a few that are bounded", PATIENT, async () => {
    const { store, scheduler, redis } = await open();
    const stepped = new Set<string>();
    await scheduler.start({ step: async (id) => void stepped.add(id), nudge() {} });
    await store.append(anAppend());
    await save(store, {
      journals: [appendEntry("a")],
      audit: { records: ["a"], keepMs: HOUR },
      cards: { put: [anEntry("a")], remove: [] },
    });
    await store.replaceEntries(JOURNAL, ["a"], anEntry("summary"));
    for (const amount of [2, -1, 0]) await store.count("used", amount, HOUR);
    await store.count("unused", -1, HOUR);
    await store.setBookmark("discord", "a", "b");
    await Promise.all(range(500).map((n) => scheduler.wake(spreadId(n))));
    await expect.poll(() => stepped.size, PATIENT).toBe(500);
    await scheduler.stop();

    const lasting = [];
    for (const key of await redis.keys("*")) if ((await redis.pttl(key)) === -1) lasting.push(key);
    expect(lasting.filter((key) => !key.endsWith(":wake:marker")).sort()).toEqual([
      "errand:format",
      "errand:{10}:due",
      "errand:{bookmarks}:order:discord",
      "errand:{bookmarks}:values:discord",
      "errand:{queue}:wake:events",
      "errand:{queue}:wake:id",
      "errand:{queue}:wake:meta",
    ]);
    expect(await redis.xlen("errand:{queue}:wake:events")).toBeLessThan(500);
  });

  it("lose a conversation from the due index once it has gone", async () => {
    const { store, redis } = await open();
    await save(store, { dueAt: 100, keepMs: 1 });
    await expect.poll(() => redis.exists(`errand:{10}:state:${ID}`)).toBe(0);
    expect(await redis.zcard("errand:{10}:due")).toBe(1);
    expect(await store.claimDue(100, 200)).toEqual([]);
    expect(await redis.exists("errand:{10}:due")).toBe(0);
  });

  it("keep unread events, and their conversation, through a week of downtime", async () => {
    const { store, redis } = await open();
    const shortestLife = async () =>
      Math.min(await redis.pttl(`errand:{10}:state:${ID}`), await redis.pttl(`errand:{10}:inbox:${ID}`));
    await save(store, { keepMs: HOUR });
    await store.append(anAppend());
    expect(await shortestLife()).toBeGreaterThan(7 * DAY);
    await save(store, { keepMs: HOUR });
    expect(await shortestLife()).toBeGreaterThan(7 * DAY);
    const [eventKey] = await redis.keys("*:event:*");
    expect(await redis.pttl(eventKey)).toBeGreaterThan(DEDUPLICATION_MS - HOUR);
  });

  it("shed expired entries and cards at the next write", async () => {
    const { store, redis } = await open();
    const write = (id: string, fields = {}) =>
      save(store, { journals: [appendEntry(id, fields)], cards: { put: [anEntry(id, fields)], remove: [] } });
    await write("first");
    await write("brief", { expiresAt: Date.now() + 50 });
    await expect.poll(() => store.readJournal(JOURNAL)).toHaveLength(1);
    await write("last");
    for (const key of [`errand:{10}:journal:${JOURNAL}`, "errand:{10}:cards"]) {
      expect(await redis.hlen(key)).toBe(2);
    }
  });

  it("are swept with one request while nothing is due", async () => {
    const { store, redis } = await open();
    await store.claimDue(0, 0);
    await redis.config("RESETSTAT");
    await store.claimDue(0, 0);
    expect(await redis.info("commandstats")).toContain("cmdstat_evalsha:calls=1,");
  });
});
