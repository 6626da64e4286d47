import { createHash } from "node:crypto";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";

const SETTINGS = ["errand.yaml", "errand.yml", "mcp.json"];
const FOLDERS = ["tools", "skills", ".agents/skills"];
const PASSED_OVER = /^(\.|node_modules$)/;
/** Also ends a circle of links. */
const DEEPEST = 4;
/** A tool may keep its data beside it, and must not be loaded anew at each of its own writes. */
const WATCHED = /^tools\/.*\.[cm]?[jt]s$|^(\.agents\/)?skills\/|^[^/]*$/i;
const LARGEST_READ_BYTES = 1_000_000;

/** By path in the bot folder. A stamp changes whenever the file is saved. */
export type Listing = Map<string, { stamp: string; bytes: number }>;

/** By polling, since file events are not had on mounted volumes, nor for links that are swapped. */
export async function listFiles(folder: string): Promise<Listing> {
  const walk = async (path: string, depth: number): Promise<[string, { stamp: string; bytes: number }][]> => {
    const found = await stat(join(folder, path)).catch(() => undefined);
    if (found?.isFile() && WATCHED.test(path)) {
      return [[path, { stamp: `${found.ino}:${found.ctimeMs}:${found.size}`, bytes: found.size }]];
    }
    if (!found?.isDirectory() || depth > DEEPEST) return [];
    const names = (await readdir(join(folder, path)).catch(() => [])).filter(
      (name) => !PASSED_OVER.test(name),
    );
    return (await Promise.all(names.sort().map((name) => walk(`${path}/${name}`, depth + 1)))).flat();
  };
  return new Map((await Promise.all([".env", ...SETTINGS, ...FOLDERS].map((path) => walk(path, 0)))).flat());
}

/** The paths that differ. */
export function changesBetween(before: Listing, after: Listing): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => before.get(path)?.stamp !== after.get(path)?.stamp);
}

/** The same wherever the files' contents are, so that replicas can be compared. */
export async function versionOf(folder: string, listing: Listing): Promise<string> {
  const hash = createHash("sha256");
  for (const [path, { bytes }] of listing) {
    if (path === ".env") continue;
    hash.update(`${path}:${bytes}:`);
    if (bytes <= LARGEST_READ_BYTES) hash.update(await readFile(join(folder, path)).catch(() => ""));
  }
  return hash.digest("hex").slice(0, 8);
}

/** No `errand.yaml` means no policies and no limits on access, which a save that failed halfway must not bring about. */
export function hasLostSettings(before: Listing, after: Listing): boolean {
  const hasSettings = (listing: Listing): boolean =>
    ["errand.yaml", "errand.yml"].some((name) => listing.get(name)?.bytes);
  return hasSettings(before) && !hasSettings(after);
}
