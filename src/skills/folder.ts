import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { readFile, realpath, stat } from "node:fs/promises";
import { isAbsolute, join, posix, sep } from "node:path";
import { decodeText } from "../config/text-file.js";
import { RefusedError } from "../ports/errors.js";

// In this file, `root` is a skill's folder with its own symlinks resolved.

const LARGEST_FILE_BYTES = 256 * 1024;
export const MOST_LISTED_FILES = 100;
const MOST_VISITED_ENTRIES = 2000;

export const isSkillFile = (name: string): boolean => name.toLowerCase() === "skill.md";
export const isPassedOver = (name: string): boolean =>
  /^(\.|(node_modules|__pycache__|__MACOSX)$)/.test(name);

const isInside = (root: string, realPath: string): boolean => realPath.startsWith(root + sep);

export function readSkillFile(path: string): string {
  checkReadable(statSync(path));
  return asText(readFileSync(path));
}

/** The files beside `SKILL.md`, shallowest first. It stops soon after there are more than can be listed. */
export function listReferences(root: string): string[] {
  const files: string[] = [];
  const queue = namesIn(root).filter((name) => !isSkillFile(name));
  for (const [visited, path] of queue.entries()) {
    if (files.length > MOST_LISTED_FILES || visited > MOST_VISITED_ENTRIES) break;
    const kind = kindOf(root, path);
    if (kind === "file") files.push(path);
    if (kind === "folder") {
      queue.push(
        ...namesIn(join(root, path))
          .slice(0, MOST_VISITED_ENTRIES)
          .map((name) => `${path}/${name}`),
      );
    }
  }
  return files;
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory)
      .filter((name) => !isPassedOver(name))
      .sort();
  } catch {
    return [];
  }
}

function kindOf(root: string, path: string): "file" | "folder" | undefined {
  try {
    const real = realpathSync.native(join(root, path));
    if (!isInside(root, real)) return undefined;
    if (statSync(real).isFile()) return "file";
    // A linked folder could lead round in a circle.
    return real === join(root, path) ? "folder" : undefined;
  } catch {
    return undefined;
  }
}

/** One answer for what is missing and what is outside, so that it tells nothing about other folders. */
export async function readReference(root: string, typed: string): Promise<string> {
  const missing = new RefusedError("The skill has no such file. Use a path from its list of files.");
  const path = posix.normalize(typed.trim().replaceAll("\\", "/"));
  if (isAbsolute(path) || path.split("/").some(isPassedOver)) throw missing;
  try {
    const real = await realpath(join(root, path));
    if (!isInside(root, real)) throw missing;
    checkReadable(await stat(real));
    return asText(await readFile(real));
  } catch (error) {
    throw error instanceof RefusedError ? error : missing;
  }
}

function checkReadable(stats: Stats): void {
  if (!stats.isFile()) throw new RefusedError("It is not a file.");
  if (stats.size > LARGEST_FILE_BYTES) {
    throw new RefusedError(`It is larger than ${LARGEST_FILE_BYTES / 1024} KB. Split it into smaller files.`);
  }
}

function asText(bytes: Buffer): string {
  try {
    return decodeText(bytes, "");
  } catch {
    throw new RefusedError("It is not UTF-8 text. Only text can be read: save it as UTF-8.");
  }
}
