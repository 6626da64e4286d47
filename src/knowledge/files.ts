import { readFileSync } from "node:fs";
import type { Sql } from "../store/sqlite/database.js";
import {
  deleteDocuments,
  hashOf,
  isQuick,
  type Origin,
  type Reading,
  read,
  storeDocuments,
} from "./documents.js";
import type { IndexFile } from "./index-file.js";
import { MAX_FILE_BYTES } from "./readers/index.js";
import { type FoundFile, type Problem, scan, whyUnopened } from "./scan.js";
import { select } from "./select.js";
import { pollInterval } from "./timing.js";

/** A batch is one transaction. It ends early after this long, so that what it has read can be found. */
const BATCH = { files: 250, bytes: 1_000_000, ms: 500 };

export interface Pass {
  /** Those that have no row in the index, since no file could be found behind them. */
  problems: Problem[];
  /** What a pass costs when nothing has changed. */
  scanMs: number;
  parsed: number;
}

interface Look extends Omit<Pass, "parsed"> {
  quick: FoundFile[];
  /** By path. */
  slow: Map<string, FoundFile>;
  endedAt: number;
}

/** Brings the index in line with the folder. Other processes may be doing the same. */
export async function syncFiles(
  index: IndexFile,
  root: string,
  onProgress: (done: number, total: number) => void,
): Promise<Pass> {
  let look = await dropDeleted(index, root);
  // Those that may take long come last and one by one, so that they hold back no other.
  const slow = [...look.slow.keys()];
  let [done, total, parsed] = [0, look.quick.length + slow.length, 0];

  async function indexAll(files: FoundFile[]): Promise<void> {
    for (let at = 0; at < files.length; ) {
      const batch = await indexBatch(index, files.slice(at, at + BATCH.files));
      at += batch.handled;
      done += batch.handled;
      parsed += batch.parsed;
      if (parsed > 0) onProgress(done, total);
    }
  }

  await indexAll(look.quick);
  for (const path of slow) {
    // They can take an hour in all, and a document that is deleted meanwhile must not be cited that long.
    if (performance.now() >= look.endedAt + pollInterval(look.scanMs)) {
      look = await dropDeleted(index, root);
      total += look.quick.length;
      await indexAll(look.quick);
    }
    const file = look.slow.get(path);
    if (file) await indexAll([file]);
    else total--;
  }
  return { problems: look.problems, scanMs: look.scanMs, parsed };
}

/** Looks at the folder, takes what is gone out of the index, and gives the files that may have changed. */
async function dropDeleted(index: IndexFile, root: string): Promise<Look> {
  const startedAt = performance.now();
  // Before the scan, or a file that another process indexed meanwhile would look deleted.
  const known = await index.read(indexedFiles);
  const { files, problems } = scan(root);
  const changed = files.filter(({ path, stamp, scope }) => !stamp || known.get(path) !== stamp + scope);
  for (const { path } of files) known.delete(path);
  const endedAt = performance.now();

  for (const gone = [...known.keys()]; gone.length > 0; ) {
    const paths = gone.splice(-BATCH.files);
    await index.write((sql) => deleteDocuments(sql, rowsOf(sql, paths)));
  }
  return {
    quick: changed.filter(({ path, size }) => isQuick(path, size)),
    slow: new Map(changed.filter(({ path, size }) => !isQuick(path, size)).map((file) => [file.path, file])),
    problems,
    scanMs: endedAt - startedAt,
    endedAt,
  };
}

/** A file that cannot be had is known by its problem in place of its content. */
export function load({ path, location, size }: FoundFile): {
  hash: string;
  bytes?: Buffer;
  problem?: string;
} {
  const failed = (problem: string) => ({ hash: hashOf(problem), problem });
  if (size > MAX_FILE_BYTES) {
    return failed(`${path} is too large: the limit is ${MAX_FILE_BYTES / 2 ** 20} MB.`);
  }
  try {
    const bytes = readFileSync(location);
    return { hash: hashOf(bytes), bytes };
  } catch (error) {
    return failed(whyUnopened(path, error));
  }
}

/** Handles the first of the files, and as many more as make a batch. */
async function indexBatch(
  index: IndexFile,
  files: FoundFile[],
): Promise<{ handled: number; parsed: number }> {
  const paths = files.map(({ path }) => path);
  const rows = await index.read((sql) => rowsOf(sql, paths));
  const hashes = new Map(rows.map(({ path, hash }) => [path, hash]));
  const edited: (Origin & Reading)[] = [];
  const touched: Origin[] = [];
  const endAt = performance.now() + BATCH.ms;
  let size = 0;

  for (const file of files) {
    const { hash, bytes, problem } = load(file);
    const origin = { path: file.path, version: "", scope: file.scope, stamp: file.stamp, hash };
    if (hashes.get(file.path) === hash) touched.push(origin);
    else edited.push({ ...origin, ...(bytes ? await read(file.path, bytes) : { problem, chunks: [] }) });
    size += file.size;
    if (size > BATCH.bytes || performance.now() > endAt) break;
  }
  await index.write((sql) => {
    const update = "UPDATE documents SET stamp = ?, scope = ? WHERE path = ? AND version = '' AND hash = ?";
    for (const { stamp, scope, path, hash } of touched) sql.run(update, stamp, scope, path, hash);
    storeDocuments(sql, edited);
  });
  return { handled: edited.length + touched.length, parsed: edited.length };
}

/** Each path with its stamp and scope. */
function indexedFiles(sql: Sql): Map<string, string> {
  const statement = "SELECT path, stamp || scope AS state FROM documents WHERE version = ''";
  const rows = select<{ path: string; state: string }>(sql, ["path", "state"], statement);
  return new Map(rows.map(({ path, state }) => [path, state]));
}

function rowsOf(sql: Sql, paths: string[]): { id: number; path: string; hash: string }[] {
  return select(
    sql,
    ["id", "path", "hash"],
    "SELECT * FROM documents WHERE version = '' AND path IN (SELECT value FROM json_each(?))",
    JSON.stringify(paths),
  );
}
