import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { emptyWorkingSet } from "../../src/agent/memory/working-set.js";
import { parseSettings } from "../../src/config/settings.js";
import type { Knowledge } from "../../src/ports/knowledge.js";
import { TableQueries } from "../../src/tables/index.js";
import type { Limits } from "../../src/tables/process/jobs.js";
import { readTables } from "../../src/tables/read/files.js";

const FILES: Record<string, string> = {
  sales: "product,amount\n1,0.10\n1,0.20\n2,1000000.10\n2,-1000000.00\n3,0.10\n3,0.20\n3,-0.30",
  products: "id,name,launched\n1,tea,03/04/2026\n2,pot,03/04/2026\n3,cup,03/04/2026",
};
const ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

function query(
  sql: string,
  {
    limits,
    channel = "C1",
    signal = new AbortController().signal,
  }: { limits?: Partial<Limits>; channel?: string; signal?: AbortSignal } = {},
) {
  const blobs = {
    put: () => expect.fail("a query stores nothing"),
    get: async (name: string) =>
      readTables({ name, bytes: Buffer.from(FILES[name] ?? "") })[0]?.bytes ?? expect.fail(),
  };
  const tables = [
    { id: "sales", blob: "sales" },
    { id: "products", blob: "products", outside: ["the attachment products.csv"] },
  ];
  const scope = {
    requester: { id: "U1", name: "Ann", groups: [] },
    place: { platform: "slack", channel, direct: false },
    workingSet: { ...emptyWorkingSet(), tables },
    blobs,
  };
  return new TableQueries({} as Knowledge, parseSettings(""), limits).query(sql, scope, {
    mostRows: 5,
    signal,
  });
}

it("joins, adds exactly, and names the outside text and the doubts of what it read", async () => {
  const [joined, alone] = await Promise.all([
    query(
      'SELECT name, sum(amount) AS total, launched FROM Sales JOIN "products" ON id = product GROUP BY 1 ORDER BY 2; -- done',
    ),
    query("SELECT 9007199254740993, 1.0 / 3, value FROM sales, json_each('[\";\"]')"),
  ]);
  expect(joined.rows.map((row) => row.slice(0, 2))).toEqual([
    ["cup", 0],
    ["pot", 0.1],
    ["tea", 0.3],
  ]);
  expect(joined).toMatchObject({
    isCut: false,
    outside: ["the attachment products.csv"],
    doubts: [expect.stringContaining("launched: ambiguous")],
  });
  expect(alone).toMatchObject({ isCut: true, outside: [], doubts: [] });
  expect(alone.rows[0]).toEqual(["9007199254740993", 0.333333333333333, ";"]);
});

it("answers a mistake with the tables and their columns", async () => {
  await expect(query("SELECT * FROM orders")).rejects.toMatchObject({
    message: expect.stringMatching(
      /no such table: orders.*Table sales, 7 rows: product integer, amount number.*id integer, name text/s,
    ),
    outside: ["the attachment products.csv"],
  });
});

it("only reads its tables", async () => {
  const folder = mkdtempSync(join(tmpdir(), "errand-tables-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [there, absent] = [join(folder, "there"), join(folder, "absent")];
  writeFileSync(there, "private");
  const refusals = {
    "DELETE FROM sales": "Only one SELECT",
    "WITH a AS (SELECT 1) DELETE FROM sales": "Only one SELECT",
    "SELECT 1; DROP TABLE sales": "Only one SELECT",
    "/* SELECT */ PRAGMA query_only = OFF": "Only one SELECT",
    [`ATTACH '${absent}' AS other`]: "Only one SELECT",
    [`VACUUM INTO '${absent}'`]: "Only one SELECT",
    [`SELECT "ReadFile"('${there}')`]: "readfile is not available",
    [`SELECT writefile('${absent}', 'x')`]: "writefile is not available",
    [`SELECT load_extension('${absent}')`]: "load_extension is not available",
    [`SELECT name FROM 'fsdir'('${folder}')`]: "Only these tables",
    "SELECT * FROM pragma_database_list": "Only these tables",
  };
  await Promise.all(
    Object.entries(refusals).map(([sql, reason]) => expect(query(sql), sql).rejects.toThrow(reason)),
  );
  expect(existsSync(absent)).toBe(false);
});

it("ends an endless query and a huge join at the time limit", async () => {
  const join = `SELECT count(*) FROM ${Array.from({ length: 20 }, (_, at) => `sales s${at}`).join(", ")}`;
  await Promise.all(
    [`${ENDLESS} SELECT count(*) FROM n`, join].map((sql) =>
      expect(query(sql, { limits: { queryMs: 100 } })).rejects.toThrow("stopped at the limit"),
    ),
  );
});

it("ends a query at the memory limits", async () => {
  await expect(query("SELECT length(randomblob(600000000))")).rejects.toThrow("more than 512 MB of memory");
  await expect(
    query(`${ENDLESS} SELECT zeroblob(100000) || i FROM n ORDER BY 1`, { limits: { memoryMb: 150 } }),
  ).rejects.toThrow("more than 150 MB of memory");
});

it("serves another conversation while one has many endless queries, which end when it stops", async () => {
  const stop = new AbortController();
  const endless = Promise.allSettled(
    Array.from({ length: 4 }, () =>
      query(`${ENDLESS} SELECT count(*) FROM n`, { signal: stop.signal, limits: { queryMs: 60_000 } }),
    ),
  );
  expect((await query("SELECT count(*) FROM sales", { channel: "C2" })).rows).toEqual([[7]]);
  stop.abort("stopped");
  expect(await endless).toEqual(Array(4).fill({ status: "rejected", reason: "stopped" }));
});
