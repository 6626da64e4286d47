import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseJson } from "../../ports/json.js";
import type { Shelf } from "../../ports/store.js";

const ENDING = ".json";

/** A directory under `data/` that only its owner can read, with a file for each name. */
export function fileShelf(folder: string, ...path: string[]): Shelf {
  const directory = join(folder, "data", ...path);
  const pathOf = (name: string): string => join(directory, encodeURIComponent(name) + ENDING);
  return {
    async put(name, value) {
      await mkdir(join(folder, "data"), { recursive: true });
      await mkdir(directory, { recursive: true, mode: 0o700 });
      const draft = join(directory, `${randomUUID()}.tmp`);
      await writeFile(draft, JSON.stringify(value), { mode: 0o600, flush: true });
      await rename(draft, pathOf(name));
    },
    async get(name) {
      const text = await readFile(pathOf(name), "utf8").catch(ifMissing);
      // A damaged sign-in is none, and the parser's message would quote it.
      return parseJson(text ?? "");
    },
    remove: (name) => rm(pathOf(name), { force: true }),
    async list() {
      const files = (await readdir(directory).catch(ifMissing)) ?? [];
      const versions = new Map<string, string>();
      for (const file of files.filter((name) => name.endsWith(ENDING))) {
        const found = await stat(join(directory, file)).catch(ifMissing);
        if (found) {
          versions.set(decodeURIComponent(file.slice(0, -ENDING.length)), `${found.ino}-${found.mtimeMs}`);
        }
      }
      return versions;
    },
  };
}

function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code === "ENOENT") return undefined;
  throw error;
}
