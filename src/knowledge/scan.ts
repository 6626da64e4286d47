import { existsSync, lstatSync, opendirSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { join, sep } from "node:path";
import { scopeOf } from "./visibility.js";

/** Not documents: hidden files, editors' and systems' litter, and the pictures that documents embed. */
const IGNORED = /^\.|^~\$|~$|^(thumbs\.db|desktop\.ini|__MACOSX)$|\.(png|jpe?g|gif|webp|svg|ico)$/i;
/** A file system's clock may tick this seldom, so a newer file can change again with the same times. */
const SETTLED_MS = 2000;

export interface FoundFile {
  /** Relative to `knowledge/`, with forward slashes. */
  path: string;
  location: string;
  scope: string;
  size: number;
  /** Changes when the file does. Empty while that cannot be relied on. */
  stamp: string;
}

export interface Problem {
  file: string;
  /** A sentence that begins with the file. */
  reason: string;
}

/** Whether the folder holds anything but litter. Cheap enough for the main thread. */
export function hasEntries(root: string): boolean {
  try {
    // Asked before each model call, and a thrown error costs more than the look.
    if (!statSync(root, { throwIfNoEntry: false })) return false;
    const folder = opendirSync(root);
    let entry = folder.readSync();
    while (entry && IGNORED.test(entry.name)) entry = folder.readSync();
    folder.closeSync();
    return entry !== null;
  } catch {
    // A folder that cannot be listed is for `scan` to report.
    return true;
  }
}

/** Finds each file once, however many links lead to it, and under its own name if it has one. */
export function scan(root: string): { files: FoundFile[]; problems: Problem[] } {
  if (!existsSync(root)) return { files: [], problems: [] };
  const top = realpathSync.native(root);
  const files = new Map<string, FoundFile>();
  const problems: Problem[] = [];

  function visit(path: string, location: string, isLinked: boolean): void {
    try {
      const stats = lstatSync(location);
      if (stats.isSymbolicLink()) follow(path, location, isLinked);
      else if (stats.isFile()) add(path, location, stats, isLinked);
      else if (stats.isDirectory()) {
        for (const name of readdirSync(location).filter((each) => !IGNORED.test(each))) {
          visit(`${path}${path && "/"}${name.normalize("NFC")}`, location + sep + name, isLinked);
        }
      } else problems.push({ file: path, reason: `${path} is not a regular file.` });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") {
        problems.push({ file: path, reason: whyUnopened(path || "knowledge/", error) });
      } else if (path.includes("\uFFFD")) {
        // Any other has just been deleted.
        problems.push({ file: path, reason: `${path} has a name that is not UTF-8. Rename it.` });
      }
    }
  }

  function follow(path: string, link: string, isLinked: boolean): void {
    const fault = linkFault(link, top, isLinked);
    if (fault) problems.push({ file: path, reason: `${path} is a link ${fault}.` });
    else visit(path, realpathSync.native(link), true);
  }

  function add(path: string, location: string, stats: Stats, isLinked: boolean): void {
    const { size, mtimeMs, ctimeMs } = stats;
    const known = files.get(location);
    files.set(location, {
      path: known && isLinked ? known.path : path,
      location,
      scope: (known?.scope ?? "") + scopeOf(path),
      size,
      stamp: Math.abs(Date.now() - ctimeMs) < SETTLED_MS ? "" : `${size} ${mtimeMs} ${ctimeMs}`,
    });
  }

  visit("", top, false);
  // macOS and other systems encode an accent differently, so copying between them can leave both forms.
  const byPath = new Map<string, FoundFile>();
  for (const file of files.values()) {
    const { path } = file;
    if (!byPath.has(path)) byPath.set(path, file);
    else
      problems.push({
        file: path,
        reason: `${path} is the name of two files, and only one is read. Rename or delete one.`,
      });
  }
  return { files: [...byPath.values()], problems };
}

function linkFault(link: string, top: string, isInLinkedFolder: boolean): string | undefined {
  if (!existsSync(link)) return "that leads nowhere";
  const target = join(realpathSync.native(link), sep);
  // Otherwise whoever can commit a link to the documents could publish any file on the server.
  if (!target.startsWith(join(top, sep))) return "out of knowledge/. Copy the files in instead";
  if (link.startsWith(target)) return "to a folder that holds it";
  if (isInLinkedFolder && statSync(link).isDirectory()) return "to a folder, inside a linked folder";
  return undefined;
}

/** Without the error's own message, which holds the server's paths. */
export function whyUnopened(path: string, error: unknown): string {
  return `${path} cannot be opened (${(error as NodeJS.ErrnoException).code}). Check that Errand may read it.`;
}
