// `npm test`: gets the clone ready, finds a Redis server, then runs vitest with the arguments given.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { commandOf, fail, prepare, ROOT } from "./prepare.js";
import { findRedisServer } from "./redis.js";

const GET_REDIS = "Put redis-server or valkey-server on PATH, then try again.";

prepare();
const redisServer = await findRedisServer();
if (!redisServer && process.env.CI === "true") {
  fail(`No Redis server was found, and CI needs one. ${GET_REDIS}`);
}

if (!redisServer) warnOfSkippedSuites();
const vitest = spawn(process.execPath, [commandOf("vitest", "vitest"), "run", ...process.argv.slice(2)], {
  cwd: ROOT,
  stdio: "inherit",
  env: { ...process.env, ERRAND_TEST_REDIS_SERVER: redisServer },
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => vitest.kill(signal));
const [exitCode] = await once(vitest, "exit");
if (!redisServer) warnOfSkippedSuites();
process.exitCode = exitCode ?? 1;

function warnOfSkippedSuites() {
  const rule = "!".repeat(72);
  console.error(
    `\n${rule}\nNo Redis server was found, so the Redis suites are SKIPPED.\n${GET_REDIS}\n${rule}\n`,
  );
}
