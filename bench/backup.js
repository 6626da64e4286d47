// Time and peak memory of `errand export` and `errand import`: SQLite to Redis and back.
// Usage: npm run build && REDIS_URL=redis://127.0.0.1:6379/9 node bench/backup.js [conversations]
// The database must be empty, and is left filled. Each conversation has ten audit records.
import { execFileSync } from "node:child_process";
import { hash, randomBytes, randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SILENT_LOG } from "../dist/config/log.js";
import { openSqlite } from "../dist/store/sqlite/index.js";

const MAIN = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const REPORT = `data:text/javascript,process.on("exit",()=>console.log(JSON.stringify(process.resourceUsage())))`;
const KEEP_MS = 30 * 86_400_000;
const conversations = Number(process.argv[2] ?? 10_000);
const { REDIS_URL } = process.env;
if (!REDIS_URL) throw new Error("Set REDIS_URL to an empty database.");

const text = (length) => randomBytes(length / 2).toString("hex");
const times = (length, make) => Array.from({ length }, make);

async function seed(folder) {
  const { store, close } = await openSqlite({ directory: join(folder, "data"), log: SILENT_LOG });
  for (let index = 0; index < conversations; index++) {
    const conversationId = `${hash("sha256", String(index % 500)).slice(0, 20)}-${text(16)}`;
    const entry = (fields) => ({ id: randomUUID(), expiresAt: Date.now() + KEEP_MS, ...fields });
    await store.commit({
      conversationId,
      revision: randomUUID(),
      state: { text: text(2000) },
      consumed: 0,
      keepMs: KEEP_MS,
      journals: times(4, () => ({
        type: "append",
        journal: conversationId,
        entry: entry({ text: text(500) }),
      })),
      audit: { records: times(10, () => ({ text: text(600) })), keepMs: KEEP_MS },
      cards: { put: index % 10 ? [] : [entry({ conversationId })], remove: [] },
    });
  }
  await close();
}

function measure(step, cwd, args, env) {
  mkdirSync(cwd, { recursive: true });
  const began = performance.now();
  const output = execFileSync(process.execPath, ["--import", REPORT, MAIN, ...args], {
    cwd,
    env,
    stdio: "pipe",
  });
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(String(output).trim().split("\n").at(-1));
  return {
    step,
    seconds: Math.round((performance.now() - began) / 100) / 10,
    "CPU seconds": Math.round((userCPUTime + systemCPUTime) / 100_000) / 10,
    "peak MB": Math.round(maxRSS / 1024),
    "file MB": Math.round(statSync(args[1]).size / 2 ** 20),
  };
}

const scratch = mkdtempSync(join(tmpdir(), "errand-backup-"));
try {
  const [first, second, there, back] = ["a", "b", "there.jsonl", "back.jsonl"].map((name) =>
    join(scratch, name),
  );
  await seed(first);
  console.table([
    measure("export from SQLite", first, ["export", there], {}),
    measure("import into Redis", first, ["import", there], { REDIS_URL }),
    measure("export from Redis", first, ["export", back], { REDIS_URL }),
    measure("import into SQLite", second, ["import", back], {}),
  ]);
} finally {
  rmSync(scratch, { recursive: true });
}
