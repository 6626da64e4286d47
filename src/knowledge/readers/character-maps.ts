import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

const { resolve } = createRequire(import.meta.url);

/** A PDF chooses the name, so it may hold nothing that leads out of the folder. */
const MAP_NAME = /^[\w-]+\.bcmap$/;

/** One of Adobe's character maps, which unpdf leaves out. They are all that `pdfjs-dist` is installed for. */
export async function characterMap(filename: string): Promise<Uint8Array | undefined> {
  if (!MAP_NAME.test(filename)) return undefined;
  try {
    return new Uint8Array(await readFile(resolve(`pdfjs-dist/cmaps/${filename}`)));
  } catch {
    return undefined;
  }
}
