import { sqliteDirectory } from "../app/open-backend.js";
import { SILENT_LOG } from "../config/log.js";
import type { Shelf } from "../ports/store.js";
import type { Item, Source, StoreName, Target } from "../store/backup/items.js";
import { fileShelf } from "../tools/mcp/file-shelf.js";
import { isLock } from "../tools/mcp/lock.js";

export interface Location {
  folder: string;
  redisUrl: string | undefined;
}

const redisOptions = (url: string, name: StoreName) => ({
  url,
  log: SILENT_LOG,
  prefix: name === "chat" ? "errand-chat" : "errand",
});

/** Without Redis, sign-ins are files. They go by the names of the shelves that hold them in Redis. */
function signInFiles({ folder, redisUrl }: Location, name: StoreName): Map<string, Shelf> {
  if (redisUrl || name !== "bot") return new Map();
  return new Map([
    ["mcp", fileShelf(folder, "mcp")],
    ["accounts", fileShelf(folder, "mcp", "people")],
  ]);
}

export async function openSource(location: Location, name: StoreName): Promise<Source> {
  const { folder, redisUrl } = location;
  const source = redisUrl
    ? await (await import("../store/redis/export.js")).openRedisSource(redisOptions(redisUrl, name))
    : await (await import("../store/sqlite/export.js")).openSqliteSource(sqliteDirectory(folder, name));
  return { ...source, items: () => withSignIns(source, signInFiles(location, name)) };
}

export async function openTarget(location: Location, name: StoreName): Promise<Target> {
  const { folder, redisUrl } = location;
  const target = redisUrl
    ? await (await import("../store/redis/import.js")).openRedisTarget(redisOptions(redisUrl, name))
    : await (await import("../store/sqlite/import.js")).openSqliteTarget(sqliteDirectory(folder, name));
  const files = signInFiles(location, name);
  return {
    ...target,
    items: () => withSignIns(target, files),
    async begin() {
      await target.begin();
      for (const shelf of files.values())
        for (const key of (await shelf.list()).keys()) await shelf.remove(key);
    },
    async write(items) {
      const others: Item[] = [];
      for (const item of items) {
        if (item.kind === "shelved" && files.has(item.shelf))
          await files.get(item.shelf)?.put(item.name, item.value);
        else others.push(item);
      }
      await target.write(others);
    },
  };
}

/** Without the locks on them, which belong to a process. */
async function* withSignIns(source: Source, files: Map<string, Shelf>): AsyncGenerator<Item> {
  for await (const item of source.items()) {
    if (!(item.kind === "shelved" && item.shelf !== "documents" && isLock(item.name))) yield item;
  }
  for (const [shelf, { list, get }] of files) {
    for (const name of (await list()).keys()) {
      const value = isLock(name) ? undefined : await get(name);
      if (value !== undefined) yield { kind: "shelved", shelf, name, value };
    }
  }
}
