import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Libsql from "libsql";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { DEDUPLICATION_MS, FORMAT_VERSION } from "../../src/ports/store.js";
import { Database, type Parameter } from "../../src/store/sqlite/database.js";
import {
  anAppend,
  anEntry,
  appendEntry,
  closedAfterTest,
  collect,
  DAY,
  HOUR,
  ID,
  openTestSqlite,
  PATIENT,
  range,
  save,
  setupError,
  spawnReplica,
  temporaryDirectory,
} from "./fixtures.js";

const inspect = (directory: string) => closedAfterTest(Database.open(join(directory, "errand.db")));

function skipAhead(ms: number) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

describe("opening", () => {
  it("creates a private folder, and finds its data there again", async () => {
    const directory = join(temporaryDirectory(), "bot", "data");
    const first = await openTestSqlite(directory);
    await save(first.store, { state: "kept" });
    await first.close();
    expect((await (await openTestSqlite(directory)).store.load(ID)).state).toBe("kept");
    expect(statSync(directory).mode & 0o777).toBe(0o700);
  });

  it("refuses a second bot in this process until the first has closed", async () => {
    const directory = temporaryDirectory();
    const first = await openTestSqlite(directory);
    await expect(openTestSqlite(directory)).rejects.toEqual(setupError(/Stop it first, or set REDIS_URL/));
    await first.close();
    expect((await openTestSqlite(directory)).name).toBe("SQLite");
  });

  it("refuses a second bot, but not a reader, until the first one's process is killed", PATIENT, async () => {
    const directory = join(temporaryDirectory(), "odd ?#% name");
    const replica = spawnReplica(directory);
    await expect.poll(() => replica.lines, PATIENT).toContain("ready");
    await expect(openTestSqlite(directory)).rejects.toEqual(setupError(/Another Errand/));
    const reader = await openTestSqlite(directory, { readOnly: true });
    expect((await reader.store.bookmarks("replica")).get("started")).toBe("yes");
    await expect(reader.store.append(anAppend())).rejects.toThrow(/readonly/);

    await replica.kill();
    const { store } = await openTestSqlite(directory);
    expect((await store.bookmarks("replica")).get("started")).toBe("yes");
    await save(store, { audit: { records: ["seen"], keepMs: HOUR } });
    expect(await collect(reader.store.readAudit({}))).toEqual(["seen"]);
  });

  it("tells a reader when nothing was ever stored", async () => {
    await expect(openTestSqlite(temporaryDirectory(), { readOnly: true })).rejects.toEqual(
      setupError(/Run this in the bot's folder/),
    );
  });

  it("refuses a newer format, and keeps no lock", async () => {
    const directory = temporaryDirectory();
    await (await openTestSqlite(directory)).close();
    const database = inspect(directory);
    expect(await database.read((sql) => sql.all("PRAGMA user_version"))).toEqual([
      { user_version: FORMAT_VERSION },
    ]);
    await database.write((sql) => sql.script(`PRAGMA user_version = ${FORMAT_VERSION + 1}`));
    for (const readOnly of [false, false, true]) {
      await expect(openTestSqlite(directory, { readOnly })).rejects.toEqual(setupError(/Upgrade Errand/));
    }
  });

  it("explains a damaged file, and a folder that cannot be made", async () => {
    const directory = temporaryDirectory();
    const file = join(directory, "errand.db");
    writeFileSync(file, "not a database ".repeat(100));
    await expect(openTestSqlite(directory)).rejects.toEqual(setupError(/errand\.db.*not a database.*backup/));
    await expect(openTestSqlite(join(file, "data"))).rejects.toEqual(setupError(/may write to its folder/));
  });
});

describe("retention", () => {
  it("keeps unread events through a long downtime, and event keys for two days", async () => {
    const { store } = await openTestSqlite(temporaryDirectory());
    await save(store, { keepMs: HOUR });
    await store.append(anAppend({ key: "k" }));
    skipAhead(DEDUPLICATION_MS - HOUR);
    expect(await store.append(anAppend({ key: "k" }))).toBe("duplicate");
    skipAhead(7 * DAY);
    expect(await store.claimDue(Date.now(), Date.now())).toEqual([ID]);
    expect(await store.load(ID)).toMatchObject({ state: "state", inbox: ["hello"] });
    expect(await store.append(anAppend({ key: "k" }))).toBe("stored");
  });

  it("purges every expired row", async () => {
    const directory = temporaryDirectory();
    const { store, close } = await openTestSqlite(directory);
    await store.append(anAppend());
    await store.count("k", 1, HOUR);
    await save(store, {
      journals: [appendEntry("a")],
      audit: { records: range(1200), keepMs: HOUR },
      cards: { put: [anEntry("a")], remove: [] },
    });
    await close();
    const database = inspect(directory);
    const tablesInUse = () =>
      database.read((sql) =>
        sql
          .all<{ name: string }>("SELECT name FROM sqlite_master WHERE type = 'table'")
          .filter(({ name }) => sql.all(`SELECT 1 FROM ${name} LIMIT 1`).length > 0),
      );
    expect(await tablesInUse()).toHaveLength(7);
    skipAhead(31 * DAY);
    await (await openTestSqlite(directory)).close();
    expect(await tablesInUse()).toEqual([]);
  });
});

describe("the libsql wrapper", () => {
  async function numbers(directory = temporaryDirectory()) {
    const database = inspect(directory);
    await database.write((sql) => sql.script("CREATE TABLE IF NOT EXISTS numbers (n INTEGER UNIQUE)"));
    return {
      database,
      insert: (n: unknown) =>
        database.write((sql) => sql.all("INSERT INTO numbers VALUES (?) RETURNING n", n as Parameter)),
    };
  }

  it.each([true, Buffer.from("x"), undefined, Number.NaN, "cut\0short"])(
    "refuses to bind %o",
    async (value) => {
      await expect((await numbers()).insert(value)).rejects.toThrow(TypeError);
    },
  );

  it("binds afresh after a statement has failed", async () => {
    const { insert } = await numbers();
    await insert(1);
    await expect(insert(1)).rejects.toThrow(/UNIQUE/);
    expect(await insert(2)).toEqual([{ n: 2 }]);
  });

  it("commits again after another connection kept it waiting", async () => {
    const directory = temporaryDirectory();
    const { insert } = await numbers(directory);
    const other = closedAfterTest(new Libsql(join(directory, "errand.db")));
    other.exec("BEGIN IMMEDIATE");
    await expect(insert(1)).rejects.toThrow(/locked/);
    other.exec("COMMIT");
    await insert(2);
    expect(other.prepare("SELECT n FROM numbers").all()).toEqual([{ n: 2 }]);
  });

  it("finishes what was asked before it closed, and refuses the rest", async () => {
    const { database, insert } = await numbers();
    const earlier = insert(1);
    await database.close();
    expect(await earlier).toEqual([{ n: 1 }]);
    await expect(insert(2)).rejects.toThrow("closed");
  });
});
