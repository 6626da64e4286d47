import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../ports/log.js";
import type { Backend } from "../ports/store.js";

/** `errand chat` has a store of its own, so that it never takes up a running bot's conversations. */
type StoreUser = "bot" | "chat";

export const sqliteDirectory = (folder: string, user: StoreUser): string =>
  join(folder, "data", user === "chat" ? "chat" : "");

export const hasSqliteStore = (folder: string, user: StoreUser): boolean =>
  existsSync(join(sqliteDirectory(folder, user), "errand.db"));

export async function openBackend(options: {
  folder: string;
  redisUrl: string | undefined;
  user: StoreUser;
  log: Log;
  readOnly?: boolean;
}): Promise<Backend> {
  const { folder, redisUrl: url, user, log, readOnly } = options;
  if (url) {
    const { openRedis } = await import("../store/redis/index.js");
    return openRedis({ url, log, readOnly, prefix: user === "chat" ? "errand-chat" : "errand" });
  }
  const { openSqlite } = await import("../store/sqlite/index.js");
  return openSqlite({ directory: sqliteDirectory(folder, user), log, readOnly });
}

/** The bot's store, to be read beside a running bot. Undefined if the bot has never made one. */
export async function peekAtBackend(
  folder: string,
  redisUrl: string | undefined,
  log: Log,
): Promise<Backend | undefined> {
  if (!redisUrl && !hasSqliteStore(folder, "bot")) return undefined;
  return openBackend({ folder, redisUrl, user: "bot", log, readOnly: true });
}
