// `npm run bench`: gets the clone and the peer ready, finds a Redis server, then runs turns/main.ts.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { fail, prepare, ROOT } from "../scripts/prepare.js";
import { findRedisServer } from "../scripts/redis.js";

// Whoever names another build has made it.
if (!process.env.ERRAND_TEST_DIST) prepare();
if (!(await findRedisServer())) {
  fail("No Redis server was found. Put redis-server or valkey-server on PATH, then try again.");
}

const peer = join(ROOT, "bench", "peer");
const changedAt = (path) => statSync(join(peer, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.error("Installing the peer...");
  const command = "npm ci --no-audit --no-fund --loglevel=error";
  if (spawnSync(command, { cwd: peer, stdio: ["ignore", 2, 2], shell: true }).status !== 0) {
    fail("Could not install the peer. Fix what npm reports above, then try again.");
  }
}

const { createJiti } = await import("jiti");
await createJiti(import.meta.url, { fsCache: false }).import("./turns/main.ts");
