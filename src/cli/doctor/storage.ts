import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { openBackend, peekAtBackend, sqliteDirectory } from "../../app/open-backend.js";
import { messageOf } from "../../ports/errors.js";
import { type Finding, failure, ok, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";

const MB = 1024 * 1024;
const FULL_DISK_BYTES = MB;
const NEARLY_FULL_DISK_BYTES = 100 * MB;

/** Takes no lock, and creates nothing. */
export async function* checkSqlite(folder: string, log: Log): AsyncGenerator<Finding> {
  const directory = sqliteDirectory(folder, "bot");
  const nearest = existsSync(directory) ? directory : folder;
  try {
    // With the slash, a file of that name is refused too.
    accessSync(join(nearest, "/"), constants.W_OK | constants.X_OK);
  } catch (error) {
    return yield failure(
      `Errand cannot keep its state in ${directory} (${messageOf(error)}). Make it a folder that this user may write to.`,
    );
  }
  const { blocks, bavail, bsize } = statfsSync(nearest);
  // Some file systems report no size at all.
  const free = blocks > 0 ? bavail * bsize : Number.POSITIVE_INFINITY;
  if (free < FULL_DISK_BYTES)
    return yield failure(`The disk that holds ${directory} is full. Free space on it.`);
  if (free < NEARLY_FULL_DISK_BYTES) {
    yield warning(
      `The disk that holds ${directory} has only ${Math.round(free / MB)} MB left. Free space on it.`,
    );
  }
  await (await peekAtBackend(folder, undefined, log))?.close();
  yield ok(`State is kept in SQLite, in ${directory}.`);
}

/** Writes nothing. */
export async function* checkRedis(folder: string, redisUrl: string, log: Log): AsyncGenerator<Finding> {
  const { diagnoseRedis } = await import("../../store/redis/diagnosis.js");
  const { store, close } = await openBackend({ folder, redisUrl, user: "bot", log, readOnly: true });
  try {
    yield* diagnoseRedis(redisUrl, store, log);
  } finally {
    await close();
  }
}
