import { existsSync, mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import type { Backend } from "../../ports/store.js";
import { unfinishedImport } from "../backup/unfinished.js";
import { requireKnownFormat } from "../format.js";
import { Database, type Sql } from "./database.js";
import { EmbeddedScheduler } from "./scheduler.js";
import { createTables, formatVersion, purgeExpired } from "./schema.js";
import { createStore } from "./store.js";

const PURGE_INTERVAL_MS = 60_000;
/** An empty table, which is there from the start of an import to its end. */
export const UNFINISHED_IMPORT = "unfinished_import";

export interface SqliteOptions {
  directory: string;
  log: Log;
  /** Takes no lock and writes nothing, so it works beside a running bot. */
  readOnly?: boolean;
}

export async function openSqlite({ directory, log, readOnly = false }: SqliteOptions): Promise<Backend> {
  const { database, close } = await openDatabase(directory, readOnly ? "read" : "run");
  const scheduler = new EmbeddedScheduler(log);
  const stopPurging = readOnly ? undefined : keepPurging(database, log);
  return {
    name: "SQLite",
    store: createStore(database),
    scheduler,
    async close() {
      scheduler.abandon();
      await stopPurging?.();
      await close();
    },
  };
}

/** Only an import may open what an import has left unfinished. */
export async function openDatabase(
  directory: string,
  purpose: "run" | "read" | "import",
): Promise<{ database: Database; close(): Promise<void> }> {
  const file = resolve(directory, "errand.db");
  const readOnly = purpose === "read";
  const cleanups: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };

  try {
    if (readOnly && !existsSync(file)) {
      throw new SetupError(
        `There is no ${file}, so nothing has been stored here. Run this in the bot's folder, ` +
          "or set REDIS_URL if the bot uses Redis.",
      );
    }
    if (!readOnly) cleanups.push(lock(directory));
    const database = readOnly ? Database.openReadOnly(file) : Database.open(file);
    cleanups.push(() => database.close());

    const version = await database.read(formatVersion);
    requireKnownFormat(version, file);
    if (purpose !== "import" && (await database.read(hasUnfinishedImport))) throw unfinishedImport(file);
    if (!readOnly && version === 0) await database.write(createTables);
    return { database, close };
  } catch (error) {
    await close();
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `Cannot open ${file}: ${messageOf(error)}. Make sure that Errand may write to its folder, ` +
        "and restore the file from a backup if it is damaged.",
    );
  }
}

export function hasUnfinishedImport(sql: Sql): boolean {
  return sql.all("SELECT 1 FROM sqlite_master WHERE name = ?", UNFINISHED_IMPORT).length > 0;
}

export function isLocked(directory: string): boolean {
  const file = resolve(directory, "errand.lock");
  if (!existsSync(file)) return false;
  const release = Database.lock(file);
  release?.();
  return !release;
}

function lock(directory: string): () => void {
  // The folder holds people's messages.
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const release = Database.lock(resolve(directory, "errand.lock"));
  if (release) return release;
  throw new SetupError(
    `Another Errand is already using ${resolve(directory)}. Stop it first, or set REDIS_URL to run several at once.`,
  );
}

/** Purges now and from time to time. Returns a function that ends this. */
function keepPurging(database: Database, log: Log): () => Promise<void> {
  const purge = (): Promise<void> =>
    purgeExpired(database).catch((error) => {
      log.warn({ error: messageOf(error) }, "Could not delete expired data");
    });
  let latest = purge();
  const timer = setInterval(() => {
    latest = latest.then(purge);
  }, PURGE_INTERVAL_MS).unref();
  return () => {
    clearInterval(timer);
    return latest;
  };
}
