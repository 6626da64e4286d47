import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import Libsql from "libsql";
import { describe, expect, it } from "vitest";
import { openBackend } from "../../src/app/open-backend.js";
import { type Location, openSource, openTarget } from "../../src/cli/backup-stores.js";
import type { Store } from "../../src/ports/store.js";
import { exportStores } from "../../src/store/backup/export.js";
import { importStores } from "../../src/store/backup/import.js";
import type { Target } from "../../src/store/backup/items.js";
import { readExportFile } from "../../src/store/backup/read-file.js";
import { Keys } from "../../src/store/redis/keys.js";
import { openCredentials } from "../../src/tools/mcp/credentials.js";
import { Keyring } from "../../src/util/keyring.js";
import { dumpRedis } from "../released/dumps.js";
import { redisServerPath, startRedis, startRedisCluster } from "../support/redis.js";
import {
  anAppend,
  anEntry,
  appendEntry,
  closedAfterTest,
  collect,
  DAY,
  HOUR,
  heldWorker,
  ID,
  inspect,
  JOURNAL,
  range,
  recordingLog,
  save,
  setupError,
  spreadId,
  temporaryDirectory,
} from "./fixtures.js";

const ODD = { text: "nul\0 lone\ud800 line\u2028\r\n 茶", empty: [[], {}], large: 2 ** 53 - 1 };
const UNREAD = "0b22-unread";
const keyring = new Keyring(["k".repeat(32)]);

const at = (redisUrl?: string): Location => ({ folder: temporaryDirectory(), redisUrl });
const open = async (location: Location) =>
  closedAfterTest(await openBackend({ ...location, user: "bot", log: recordingLog() }));
const signIns = (location: Location, store: Store) =>
  openCredentials(location.folder, { ...location, keyring }, store);

/** Writes through every method of a store that writes. */
async function seed(location: Location, auditRecords = 3) {
  const { store, scheduler, close } = await open(location);
  await save(store, {
    state: ODD,
    dueAt: 5000,
    journals: ["c", "a", "b"].map((id) => appendEntry(id, ODD)),
    cards: { put: [anEntry("card", { conversationId: ID })], remove: [] },
  });
  await store.replaceEntries(JOURNAL, ["c"], anEntry("summary"));
  for (const event of [ODD, null]) await store.append(anAppend({ key: `k${event}`, event, dueAt: 9000 }));
  await store.append(anAppend({ conversationId: UNREAD, key: "unread", dueAt: 7000 }));
  for (const index of range(3)) {
    const records = range(auditRecords).map((n) => ({ index, n }));
    await save(store, { conversationId: spreadId(index), state: null, audit: { records, keepMs: DAY } });
  }
  await store.count("tokens:茶", 42, HOUR);
  for (const key of ["z", "y", "z"]) await store.setBookmark("discord", key, ODD.text);
  await store.shelf("documents").put("tea.md", ODD);
  for (const name of ["crm", "person:a:b"]) await signIns(location, store).put(name, { token: "hunter2" });
  await scheduler.wake(ID);
  await close();
  return location;
}

async function exportFrom(location: Location, name = "bot.jsonl") {
  const file = join(temporaryDirectory(), name);
  const source = await openSource(location, "bot");
  const exported = await exportStores(new Map([["bot", source]]), file).finally(source.close);
  return { file, ...exported };
}

async function importInto(location: Location, file: string, change = (target: Target) => target) {
  const target = await openTarget(location, "bot");
  return importStores(new Map([["bot", change(target)]]), file).finally(target.close);
}

async function itemsIn(file: string) {
  const items: object[] = [];
  await readExportFile(file, (_, item) => void items.push(item));
  return items;
}

/** Every row of every table, but for what only has to be unique or in order. */
function tablesOf({ folder }: Location) {
  const database = new Libsql(join(folder, "data", "errand.db"));
  const names = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").pluck().all();
  const tables = names.map((name) => {
    const rows = database.prepare(`SELECT * FROM ${name}`).all();
    return [name, rows.map(({ position, version, ...row }) => JSON.stringify(row)).sort()];
  });
  database.close();
  return Object.fromEntries(tables);
}

/** Likewise every key, without the queue of wake-ups. */
async function keysOf({ redisUrl }: Location) {
  const keys = (await dumpRedis(redisUrl)).trim().split("\n").map(JSON.parse);
  return keys
    .filter(({ key }) => !key.includes("{queue}"))
    .map(({ key, type, ttlMs, value }) => ({
      key,
      hours: ttlMs && Math.round(ttlMs / HOUR),
      value:
        type === "stream" ? Object.values(value) : /order:|:versions/.test(key) ? Object.keys(value) : value,
    }));
}

describe.skipIf(!redisServerPath)("export and import", () => {
  it("carry everything from SQLite through a Cluster and one Redis, and back", async () => {
    const [cluster, redis] = (await Promise.all([startRedisCluster(), startRedis()])).map(closedAfterTest);
    let from = await seed(at(), 210);
    for (const to of [at(cluster.url), at(redis.url), at()]) {
      const { file } = await exportFrom(from, "bot.jsonl.gz");
      expect(JSON.stringify(await itemsIn(file))).not.toContain("hunter2");
      expect(String(await importInto(to, file))).toBe(
        "5 conversations, 1 waiting card, 1 journal, 630 audit records, 1 document, 2 sign-in records, " +
          "1 counter, 2 bookmarks, 7 deduplication keys",
      );
      const { store, close } = await open(to);
      expect(await store.load(ID)).toEqual({ revision: expect.any(String), state: ODD, inbox: [ODD, null] });
      expect(await store.load(UNREAD)).toEqual({ revision: undefined, state: undefined, inbox: ["hello"] });
      expect((await store.load(spreadId(0))).state).toBeNull();
      expect(await store.claimDue(4999, 0)).toEqual([]);
      expect(await store.claimDue(6999, 5000)).toEqual([ID]);
      expect(await store.append(anAppend({ key: "knull" }))).toBe("duplicate");
      expect(await store.readJournal(JOURNAL)).toEqual([
        anEntry("summary"),
        anEntry("a", ODD),
        anEntry("b", ODD),
      ]);
      expect(await collect(store.waitingCards())).toEqual([anEntry("card", { conversationId: ID })]);
      expect(await collect(store.readAudit({}))).toEqual(
        range(630)
          .map((n) => ({ index: Math.floor(n / 210), n: n % 210 }))
          .reverse(),
      );
      const { total, resetInMs } = await store.count("tokens:茶", 0, DAY);
      expect([total, Math.round(resetInMs / HOUR)]).toEqual([42, 1]);
      expect([...(await store.bookmarks("discord"))].sort()).toEqual([
        ["y", ODD.text],
        ["z", ODD.text],
      ]);
      expect(await store.shelf("documents").get("tea.md")).toEqual(ODD);
      for (const name of ["crm", "person:a:b"])
        expect(await signIns(to, store).get(name)).toEqual({ token: "hunter2" });
      await close();
      from = to;
    }
  });

  // When this fails, a store holds something new: carry it in export.ts and import.ts, or leave it out there.
  it("know every table, column and kind of key", async () => {
    const { url } = closedAfterTest(await startRedis());
    for (const [from, to, dump] of [
      [at(), at(), tablesOf],
      [at(`${url}/1`), at(`${url}/2`), keysOf],
    ] as const) {
      await importInto(to, (await exportFrom(await seed(from))).file);
      expect(await dump(to)).toEqual(await dump(from));
      const { strangers } = closedAfterTest(await openSource(from, "bot"));
      expect(await strangers()).toEqual([]);
      if (from.redisUrl) await inspect(from.redisUrl).set("errand:{1}:novel", 1);
      else new Libsql(join(from.folder, "data", "errand.db")).exec("CREATE TABLE novel (a)");
      expect(await strangers()).toEqual([expect.stringContaining("novel")]);
    }
    // A key that `seed` does not make would pass the above.
    expect(
      [...Object.keys(new Keys("")), ...Object.getOwnPropertyNames(Keys.prototype)].sort().join(" "),
    ).toBe(
      "audit bookmarks cards constructor conversation counter due dueIndexes format importing journal mark " +
        "nudges prefix probes queue replicas shelf",
    );
  });

  it.each(["SQLite", "Redis"])(
    "keep a running bot, old data and half an import apart on %s",
    async (kind) => {
      const url = kind === "Redis" ? closedAfterTest(await startRedis()).url : undefined;
      const [from, to] = [await seed(at(url && `${url}/1`), 200), at(url)];
      await expect(exportFrom(to)).rejects.toEqual(setupError(/^Nothing is stored in/));
      const { file, wasRunning } = await exportFrom(from);
      expect(wasRunning).toBe(false);
      await expect(importInto(from, file)).rejects.toEqual(setupError(/is not empty/));

      const bot = await open(from);
      await bot.scheduler.start(heldWorker());
      expect((await exportFrom(from)).wasRunning).toBe(true);
      await expect(importInto(from, file)).rejects.toEqual(setupError(/is running on|already using/));

      // That bot is in another database, and so is no obstacle.
      const failing = (target: Target) => ({
        ...target,
        async write(items) {
          await target.write([...items, { kind: "shelved", shelf: "mcp", name: "stale", value: 1 }]);
          throw new Error("The disk is full");
        },
      });
      await expect(importInto(to, file, failing)).rejects.toEqual(setupError(/part-way. The disk is full\./));
      await bot.close();
      for (const use of [open, exportFrom])
        await expect(use(to)).rejects.toEqual(setupError(/has not finished/));
      await importInto(to, file);
      const { store } = await open(to);
      expect((await store.load(ID)).inbox).toHaveLength(2);
      expect(await collect(store.readAudit({}))).toHaveLength(600);
      expect((await signIns(to, store).names()).sort()).toEqual(["crm", "person:a:b"]);
    },
  );
});

describe("an export's file", () => {
  it("is private, replaces nothing, and is whole or absent", async () => {
    const location = await seed(at());
    const { file } = await exportFrom(location);
    if (process.platform !== "win32") expect(statSync(file).mode & 0o777).toBe(0o600);
    const source = closedAfterTest(await openSource(location, "bot"));
    await expect(exportStores(new Map([["bot", source]]), file)).rejects.toEqual(
      setupError(/already exists/),
    );

    const folder = temporaryDirectory();
    async function* items() {
      yield* source.items();
      expect(existsSync(join(folder, "cut"))).toBe(false);
      throw new Error("lost");
    }
    await expect(exportStores(new Map([["bot", { ...source, items }]]), join(folder, "cut"))).rejects.toThrow(
      "lost",
    );
    expect(readdirSync(folder)).toEqual([]);
  });

  it("shows SQLite at one moment, whatever is committed meanwhile", async () => {
    const location = await seed(at());
    const { store } = await open(location);
    const totals = [];
    for await (const item of closedAfterTest(await openSource(location, "bot")).items()) {
      if (item.kind === "counter") totals.push(item.total);
      await store.count("tokens:茶", 1, HOUR);
    }
    expect(totals).toEqual([42]);
  });

  it("is read however it was saved, and refused if it is not the same", async () => {
    const { file } = await exportFrom(await seed(at()));
    const text = readFileSync(file, "utf8");
    const items = await itemsIn(file);
    const lines = text.split("\n");
    const read = (content: string | Buffer) => {
      writeFileSync(file, content);
      return itemsIn(file);
    };
    for (const same of [
      gzipSync(text),
      text.replaceAll("\n", "\r\n"),
      `\ufeff${text}\n\n`,
      text.trimEnd(),
      Buffer.from(`\ufeff${text}`, "utf16le"),
    ]) {
      expect(await read(same)).toEqual(items);
    }
    for (const [content, message] of [
      ["", /is empty/],
      [text.slice(0, -20), /is cut short/],
      [`${lines.slice(0, 5).join("\n")}\n`, /is cut short/],
      [gzipSync(text).subarray(0, -30), /is cut short or damaged/],
      [text.replace('"total":42', '"total":41'), /checksum does not match/],
      [lines.toSpliced(3, 1).join("\n"), /checksum does not match/],
      [lines.with(3, "{").join("\n"), /line 4 cannot be read/],
      [text + text, /comes after its end/],
      [text.replace('"version":1', '"version":2'), /newer Errand.*Upgrade/],
      [text.replace('"format":1', '"format":2'), /newer Errand.*Upgrade/],
      ['{"tool":"refund"}\n', /does not begin as an Errand export/],
      [Buffer.alloc(1_000_000, 7), /does not begin as an Errand export/],
      ["PK\x03\x04", /ZIP archive. Unpack it/],
      ["SQLite format 3\0", /SQLite database/],
    ] as const) {
      await expect(read(content)).rejects.toEqual(setupError(message));
    }
    await expect(itemsIn(`${file}.gone`)).rejects.toEqual(setupError(/^Cannot read.*no such file/));
    mkdirSync(`${file}.d`);
    await expect(itemsIn(`${file}.d`)).rejects.toEqual(setupError(/is not a file/));
  });
});
