// `npm run bench:tables`: how reading and querying grow with a table's size, and how soon a limit ends a query.
import { readFileSync } from "node:fs";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { unzipSync, zipSync } from "fflate";
import { blobsOf } from "../dist/agent/blobs/blobs.js";
import { emptyWorkingSet } from "../dist/agent/memory/working-set.js";
import { createLog } from "../dist/config/log.js";
import { parseSettings } from "../dist/config/settings.js";
import { openScratchBackend } from "../dist/eval/scratch.js";
import { tablesOf } from "../dist/tables/files.js";
import { TableQueries } from "../dist/tables/index.js";
import { keepTable } from "../dist/tables/kept.js";
import { apart } from "../dist/tables/process/apart.js";
import { writeRows } from "../dist/tables/write.js";

const SIZES = [20_000, 200_000];
const MOST = { ratio: 12, blockedMs: 100 };
const BY_REGION = "SELECT region, sum(amount) FROM sales GROUP BY 1 ORDER BY 1";
const REGIONS = ["East", "North", "South", "West"];

const { store, close } = await openScratchBackend(createLog({ level: "silent", secrets: [] }));
const queries = new TableQueries({}, parseSettings(""));
const { signal } = new AbortController();
const centsOf = (at) => (at * 7919) % 1_000_000;

/** Made in another process, so that this one's memory and garbage are those of a bot. */
async function fileOf(count, format) {
  const sql = `SELECT printf('A%07d', value) AS id, date('2026-01-01', (value % 365) || ' days') AS day,
    '${JSON.stringify(REGIONS)}' ->> (value % 4) AS region, 'Product ' || (value % 500) AS product,
    value % 9 + 1 AS units, (value * 7919 % 1000000) / 100.0 AS amount FROM generate_series(0, ${count - 1})`;
  const { bytes } = await apart(
    "queryToFile",
    { sql, tables: [], format, mostRows: count },
    { owner: "", signal },
  );
  return { name: `sales.${format}`, bytes };
}

/** As `read_attachment` does. Gives what a query of that conversation needs. */
async function attach(file, channel) {
  const blobs = blobsOf(store, channel);
  const [{ name, bytes }] = await tablesOf(file, "sales", { owner: channel, signal });
  const workingSet = { ...emptyWorkingSet(), tables: [await keepTable(name, bytes, blobs)] };
  return { place: { platform: "slack", channel }, blobs, workingSet };
}

const query = (sql, scope) => queries.query(sql, scope, { mostRows: 10, signal });

/** Linux alone tells a process's peak. */
function peakOfChildrenMb() {
  try {
    const ids = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").match(/\d+/g) ?? [];
    return Math.max(
      0,
      ...ids.map(
        (id) => (/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1] ?? 0) / 1024,
      ),
    );
  } catch {
    return 0;
  }
}

async function measure(work) {
  const delay = monitorEventLoopDelay({ resolution: 5 });
  const peak = { bot: 0, job: 0 };
  const watch = setInterval(() => {
    peak.bot = Math.max(peak.bot, process.memoryUsage.rss() / 2 ** 20);
    peak.job = Math.max(peak.job, peakOfChildrenMb());
  }, 20);
  delay.enable();
  const startedAt = performance.now();
  const result = await work();
  const ms = performance.now() - startedAt;
  await sleep(10);
  delay.disable();
  clearInterval(watch);
  const figures = { ms, blockedMs: delay.max / 1e6, botMb: peak.bot, jobMb: peak.job };
  return {
    result,
    ...Object.fromEntries(Object.entries(figures).map(([key, value]) => [key, Math.round(value)])),
  };
}

function check(holds, what) {
  if (holds) return;
  console.error(`MISSED: ${what}`);
  process.exitCode = 1;
}

const growth = {};
let large;
for (const format of ["csv", "xlsx"]) {
  let firstMs;
  for (const count of SIZES) {
    const file = await fileOf(count, format);
    const { result, ...figures } = await measure(async () => {
      large = await attach(file, `${format}-${count}`);
      return query(BY_REGION, large);
    });
    const cents = REGIONS.map(() => 0);
    for (let at = 0; at < count; at++) cents[at % REGIONS.length] += centsOf(at);
    firstMs ??= figures.ms;
    const ratio = Number((figures.ms / firstMs).toFixed(1));
    growth[`${format}, ${count} rows`] = {
      fileMb: Number((file.bytes.length / 1e6).toFixed(1)),
      ratio,
      ...figures,
    };
    check(
      REGIONS.every((_, at) => result.rows[at][1] === cents[at] / 100),
      `exact sums of ${file.name}`,
    );
    check(ratio <= MOST.ratio, `at most ${MOST.ratio} times the time`);
    check(figures.blockedMs <= MOST.blockedMs, `never blocked over ${MOST.blockedMs} ms`);
  }
}
console.table(growth);

const workbook = await writeRows([["a"], [1]], "xlsx");
const bomb = zipSync({ ...unzipSync(workbook), "xl/worksheets/sheet1.xml": new Uint8Array(250_000_000) });
const other = await attach({ name: "sales.csv", bytes: Buffer.from("region,amount\nEast,1") }, "other");
const refusals = {};
for (const [name, work] of Object.entries({
  "endless query": () =>
    query("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n", large),
  "huge join": () => query("SELECT sum(a.amount * b.amount) FROM sales a, sales b", large),
  "huge join, kept": () =>
    query("SELECT length(group_concat(a.product || b.product)) FROM sales a, sales b", large),
  "zip bomb": () => attach({ name: "bomb.xlsx", bytes: bomb }, "bomb"),
})) {
  const { result, ms, blockedMs, jobMb } = await measure(() =>
    Promise.all([
      work().then(
        () => "",
        ({ message }) => message,
      ),
      measure(() => query(BY_REGION, other)),
    ]),
  );
  const [refusal, { ms: otherMs }] = result;
  refusals[name] = { ms, blockedMs, jobMb, otherMs, refusal: refusal.slice(0, 60) };
  check(/limit|zip bomb/.test(refusal), `a refusal of the ${name}`);
}
console.table(refusals);
await close();
