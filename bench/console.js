// `npm run build && node bench/console.js [sqlite|redis]`: times each of the operator's pages and filters,
// over HTTP, on a store of 10,000 conversations and 100,000 audit records.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { createJiti } from "jiti";
import { readBotFolder } from "../dist/app/bot-folder.js";
import { startBot } from "../dist/app/start.js";
import { createLog } from "../dist/config/log.js";
import { openRedis } from "../dist/store/redis/index.js";
import { openSqlite } from "../dist/store/sqlite/index.js";
import { fail } from "../scripts/prepare.js";
import { findRedisServer } from "../scripts/redis.js";

const STORES = process.argv[2] ? [process.argv[2]] : ["sqlite", "redis"];
if (STORES.includes("redis") && !(await findRedisServer())) {
  fail("No Redis server was found. Put redis-server or valkey-server on PATH, then try again.");
}

const jiti = createJiti(import.meta.url, { fsCache: false });
const { COMPANY, seed } = await jiti.import("../test/web/operator/seed.ts");
const { startRedis, withClient } = await jiti.import("../test/support/redis.ts");

const TOKEN = "a-token-for-the-benchmark-only";
const RUNS = 5;
const SHAPES = { "200 channels": COMPANY, "1 channel": { ...COMPANY, channels: 1, spanMs: 60_000 } };
const PAGES = [
  "requests",
  "requests?after=NEXT",
  "requests?state=unanswered",
  "requests?user=ulla",
  "requests?channel=team-0",
  "requests?user=nobody",
  "requests?until=2020-01-01",
  "conversations",
  "conversations/ID/timeline",
  "audit",
  "audit?after=NEXT",
  "audit?tool=refund",
  "audit?approver=ångström",
  "audit?user=ann&outcome=failed",
  "audit?tool=nothing",
  "audit?user=никто",
  "audit?approver=nobody",
  "audit?channel=nowhere",
  "audit?outcome=expired",
  "audit?until=2020-01-01",
  "audit?tool=e&user=a&channel=team&outcome=expired",
  "audit?approver=ångström&format=csv",
  "approvals",
  "usage?days=31",
  "health",
];

async function measure(store, size) {
  const folder = await mkdtemp(join(tmpdir(), "errand-bench-"));
  const redis = store === "redis" ? await startRedis() : undefined;
  const log = createLog({ level: "silent", secrets: [] });
  const backend = await (redis ? openRedis({ url: redis.url, log }) : openSqlite({ directory: folder, log }));
  await seed(backend.store, size);
  await writeFile(join(folder, "errand.yaml"), "http: {console: true}");
  const configured = await readBotFolder(folder, { PORT: "0", ERRAND_API_TOKEN: TOKEN });
  const bot = await startBot({ ...configured, backend, log });

  async function ask(path) {
    const response = await fetch(`${bot.url}api/operator/${path}`, {
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${path}: ${text}`);
    return text;
  }
  /** Of this process and of Redis. Unlike the clock, it says something on a busy machine too. */
  async function cpuMs() {
    const { user, system } = process.cpuUsage();
    const info = redis ? await withClient(redis, (client) => client.info("cpu")) : "";
    const seconds = [...info.matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)].map(([, each]) => Number(each));
    return (user + system) / 1000 + seconds.reduce((sum, each) => sum + 1000 * each, 0);
  }
  try {
    const [{ conversation }] = JSON.parse(await ask("requests")).requests;
    const figures = {};
    for (const page of PAGES) {
      const next = page.includes("NEXT") && JSON.parse(await ask(page.split("?")[0])).next;
      const times = [];
      const cpuBefore = await cpuMs();
      for (let run = 0; run < RUNS; run++) {
        const startedAt = performance.now();
        await ask(page.replace("NEXT", next).replace("ID", conversation));
        times.push(Math.round(performance.now() - startedAt));
      }
      times.sort((a, b) => a - b);
      figures[page] = [times[RUNS >> 1], times.at(-1), Math.round(((await cpuMs()) - cpuBefore) / RUNS)].join(
        " / ",
      );
    }
    return figures;
  } finally {
    await bot.stop();
    await redis?.close();
    await rm(folder, { recursive: true });
  }
}

const columns = {};
for (const store of STORES) {
  for (const [shape, size] of Object.entries(SHAPES)) {
    console.error(`${store}, ${shape}…`);
    columns[`${store}, ${shape}`] = await measure(store, size);
  }
}
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
console.log(
  `Milliseconds: median of ${RUNS} / slowest / mean CPU. Load average ${loadavg()[0].toFixed(1)}.\n`,
);
row(["Route", ...Object.keys(columns)]);
row(["---", ...Object.keys(columns).map(() => "--:")]);
for (const page of PAGES) row([`\`${page}\``, ...Object.values(columns).map((figures) => figures[page])]);
