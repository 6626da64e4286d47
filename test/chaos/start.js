// `npm run chaos`: gets the clone ready, finds a Redis server, then runs main.ts with the arguments given.
import { fail, prepare } from "../../scripts/prepare.js";
import { findRedisServer } from "../../scripts/redis.js";

// Whoever names another build has made it.
if (!process.env.ERRAND_TEST_DIST) prepare();
if (!(await findRedisServer())) {
  fail("No Redis server was found. Put redis-server or valkey-server on PATH, then try again.");
}

const { createJiti } = await import("jiti");
await createJiti(import.meta.url, { fsCache: false }).import("./main.ts");
