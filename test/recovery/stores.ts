import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { createLog } from "../../src/config/log.js";
import type { Store } from "../../src/ports/store.js";
import { openRedis } from "../../src/store/redis/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { redisServerPath, startRedis } from "../support/redis.js";

export const STORES = redisServerPath ? ["sqlite", "redis"] : ["sqlite"];
const TAKE_OVER_MS = 6000;
/** SQLite syncs every commit, and these tests make thousands. */
const FAST_FOLDER = existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/** A real, empty store for this test. The clock stands still, so that load cannot change the story. */
export async function openStore(kind: string) {
  const log = createLog({ level: "silent", secrets: [] });
  const directory = await mkdtemp(join(FAST_FOLDER, "errand-recovery-"));
  const redis = kind === "redis" ? await startRedis() : undefined;
  const backend = await (redis ? openRedis({ url: redis.url, log }) : openSqlite({ directory, log }));
  vi.setSystemTime(Date.now());
  onTestFinished(async () => {
    vi.useRealTimers();
    await backend.close();
    await Promise.all([redis?.close(), rm(directory, { recursive: true, force: true })]);
  });
  return backend.store;
}

/** Lets as much time pass as a take-over needs, and gives the conversations that are then due. */
export function sweepLater(store: Store) {
  vi.setSystemTime(Date.now() + TAKE_OVER_MS);
  return store.claimDue(Date.now(), Date.now());
}
