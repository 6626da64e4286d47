import { mkdir, writeFile } from "node:fs/promises";
import { parse, resolve } from "node:path";
import type { TextFile } from "../../ports/content.js";
import { bytesOf } from "../../util/file-bytes.js";

/** Resolves with the new file's path. A name that is taken gets a number: `report-2.csv`. */
export async function saveFile(directory: string, file: TextFile): Promise<string> {
  await mkdir(directory, { recursive: true });
  const { name, ext } = parse(file.name.replace(/[^\p{L}\p{M}\p{N}_.-]|^\./gu, "_") || "file");
  for (let copy = 1; ; copy++) {
    const path = resolve(directory, `${name}${copy === 1 ? "" : `-${copy}`}${ext}`);
    try {
      await writeFile(path, bytesOf(file), { flag: "wx" });
      return path;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
