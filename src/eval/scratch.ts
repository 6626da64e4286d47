import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openBackend } from "../app/open-backend.js";
import type { Log } from "../ports/log.js";
import type { Backend } from "../ports/store.js";

/** An empty store, which is deleted when it is closed. */
export async function openScratchBackend(log: Log): Promise<Backend> {
  const folder = await mkdtemp(join(tmpdir(), "errand-eval-"));
  const backend = await openBackend({ folder, redisUrl: undefined, user: "bot", log });
  return {
    ...backend,
    close: () => backend.close().finally(() => rm(folder, { recursive: true, force: true })),
  };
}
