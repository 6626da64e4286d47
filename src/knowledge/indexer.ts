import { join } from "node:path";
import { workerData } from "node:worker_threads";
import { deleteDocuments, hashOf, read, storeDocuments, textToEmbed, tidy } from "./documents.js";
import { load, type Pass, syncFiles } from "./files.js";
import { IndexFile } from "./index-file.js";
import { passageOf, storeVector, summarise, tableFiles, unembedded } from "./queries.js";
import { scan } from "./scan.js";
import { select } from "./select.js";
import { notify, serve } from "./thread.js";
import type { View } from "./view.js";
import { scopeOf } from "./visibility.js";

// The thread that reads documents and makes every change to the index.

const TIDY_INTERVAL_MS = 3_600_000;

/** What the shelf keeps under a document's path: an upload, or the hash of a file that was removed. */
export type ShelfEntry = { base64: string } | { hides: string };

export interface Progress {
  stage: "reading" | "embedding";
  /** Of the files that changed, or of the passages that have no vector. */
  done: number;
  total: number;
}

const root = join(workerData as string, "knowledge");
const index = new IndexFile(workerData as string);
const OF_VERSIONS = "version != '' AND version IN (SELECT value FROM json_each(?))";
let tidyAt = 0;

const indexer = {
  async syncFiles(): Promise<Pass> {
    if (Date.now() >= tidyAt) {
      await index.write(tidy);
      tidyAt = Date.now() + TIDY_INTERVAL_MS;
    }
    return syncFiles(index, root, (done, total) => notify<Progress>({ stage: "reading", done, total }));
  },

  /** The file on the server as it is now, whether or not it has been indexed yet. */
  findFile(path: string): { scope: string; hash: string } | undefined {
    const file = scan(root).files.find((each) => each.path === path);
    return file && { scope: file.scope, hash: load(file).hash };
  },

  readFile(path: string): { scope: string; bytes?: Uint8Array; problem?: string } | undefined {
    const file = scan(root).files.find((each) => each.path === path);
    return file && { scope: file.scope, ...load(file) };
  },

  /** Why the document cannot be read, if it cannot. */
  check: async (path: string, bytes: Uint8Array) => (await read(path, bytes)).problem,

  /** Marks these entries as in use, drops the `gone` ones, and says of each indexed one what it hides. */
  async keepEntries(versions: string[], gone: string[]): Promise<Map<string, string | null>> {
    const listed = JSON.stringify(versions);
    const rows = await index.read((sql) =>
      select<{ version: string; hides: string | null; isDue: number }>(
        sql,
        ["version", "hides", "isDue"],
        `SELECT version, hides, seen_at < unixepoch('now', '-1 day') AS isDue FROM documents WHERE ${OF_VERSIONS}`,
        listed,
      ),
    );
    if (gone.length > 0 || rows.some(({ isDue }) => isDue)) {
      await index.write((sql) => {
        deleteDocuments(sql, sql.all(`SELECT id FROM documents WHERE ${OF_VERSIONS}`, JSON.stringify(gone)));
        sql.run(`UPDATE documents SET seen_at = unixepoch() WHERE ${OF_VERSIONS}`, listed);
      });
    }
    return new Map(rows.map(({ version, hides }) => [version, hides]));
  },

  async addEntry(path: string, version: string, entry: ShelfEntry): Promise<void> {
    const reading =
      "hides" in entry
        ? { hides: entry.hides, chunks: [] }
        : await read(path, Buffer.from(entry.base64, "base64"));
    const origin = { path, version, scope: scopeOf(path), stamp: "", hash: "" };
    await index.write((sql) => storeDocuments(sql, [{ ...origin, ...reading }]));
  },

  summarise: (view: View) => index.read((sql) => summarise(sql, view)),

  tableFiles: (view: View) => index.read((sql) => tableFiles(sql, view)),

  unembedded: (view: View, model: string) => index.read((sql) => unembedded(sql, view, model)),

  async textsToEmbed(ids: number[]): Promise<{ file: string; hash: string; text: string }[]> {
    const passages = await index.read((sql) => ids.flatMap((id) => passageOf(sql, id)));
    return passages.map((passage) => {
      const text = textToEmbed(passage.title, passage);
      return { file: passage.file, hash: hashOf(text), text };
    });
  },

  storeVectors: (model: string, hashes: string[], vectors: Float32Array[]) =>
    index.write((sql) => {
      for (const [at, numbers] of vectors.entries()) storeVector(sql, hashes[at] ?? "", { model, numbers });
    }),

  close: () => index.close(),
};

export type Indexer = typeof indexer;

serve(indexer);
