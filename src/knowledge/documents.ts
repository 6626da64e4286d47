import { createHash } from "node:crypto";
import { posix } from "node:path";
import { messageOf, RefusedError } from "../ports/errors.js";
import type { Sql } from "../store/sqlite/database.js";
import { type Chunk, chunkDocument } from "./chunks.js";
import { readApart } from "./readers/apart.js";
import { formatOf } from "./readers/formats.js";
import { readDocument } from "./readers/index.js";
import { languagesOf } from "./search/language.js";
import { type Language, type Stemmer, stemmerOf } from "./search/stemmers.js";
import { termsOf } from "./search/terms.js";
import { createStemTable, indexedLanguages, stemTable } from "./stem-tables.js";

const MAX_QUICK_BYTES = 500_000;

/** Which document a row is, and what it was made from. */
export interface Origin {
  path: string;
  version: string;
  scope: string;
  stamp: string;
  hash: string;
}

/** A row of an FTS5 table. */
interface Terms {
  context: string;
  body: string;
}

/** What was read, ready to store, so that little work is left for while the index is locked. */
export interface Reading {
  title?: string;
  url?: string;
  problem?: string;
  hides?: string;
  chunks: (Chunk & { hash: string; words: Terms; stems?: Terms & { language: Language } })[];
}

export function hashOf(content: Uint8Array | string): string {
  return createHash("sha256").update(content).digest("base64url").slice(0, 22);
}

/** A chunk is embedded with its title and headings, which often are all that names its subject. */
export function textToEmbed(title: string, { headings, text }: Chunk): string {
  return `${[...new Set([title, ...headings])].join(" > ")}\n\n${text}`;
}

/** Whether it is sure to be read in a moment. Any other is read in a thread that can be ended if it hangs. */
export function isQuick(path: string, size: number): boolean {
  return size <= MAX_QUICK_BYTES && ["markdown", "text", "csv", undefined].includes(formatOf(path));
}

/** Never rejects: a document that cannot be read has a `problem`. */
export async function read(path: string, bytes: Uint8Array): Promise<Reading> {
  try {
    const document = isQuick(path, bytes.length)
      ? await readDocument(path, bytes)
      : await readApart(path, bytes, undefined, new AbortController().signal);
    const { title, url, chunks } = chunkDocument(path, document);
    const { dir, name } = posix.parse(path);
    const languages = await languagesOf(chunks.map(({ text }) => text));
    return {
      title,
      url,
      chunks: chunks.map((chunk, at) => {
        const context = [...new Set([dir, name, title, ...chunk.headings])].join("\n");
        const termsBy = (stem?: Stemmer) => ({
          context: termsOf(context, stem),
          body: termsOf(chunk.text, stem),
        });
        const language = languages[at];
        return {
          ...chunk,
          hash: hashOf(textToEmbed(title, chunk)),
          words: termsBy(),
          stems: language && { language, ...termsBy(stemmerOf(language)) },
        };
      }),
    };
  } catch (error) {
    const problem =
      error instanceof RefusedError ? error.message : `${path} cannot be read: ${messageOf(error)}`;
    return { problem, chunks: [] };
  }
}

export function storeDocuments(sql: Sql, documents: (Origin & Reading)[]): void {
  const replaced = documents.flatMap(({ path, version }) =>
    sql.all<{ id: number }>("SELECT id FROM documents WHERE path = ? AND version = ?", path, version),
  );
  deleteDocuments(sql, replaced);

  const rows: (Terms & { table: string; id: number })[] = [];
  const languages = new Set<Language>();
  let documentId = lastId(sql, "documents");
  let chunkId = lastId(sql, "chunks");
  for (const { path, version, scope, stamp, hash, title, url, problem, hides, chunks } of documents) {
    sql.run(
      "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, unixepoch(), ?, ?, ?, ?)",
      ...[++documentId, path, version, scope, stamp, hash, title, url, problem, hides].map(
        (each) => each ?? null,
      ),
    );
    for (const { hash, headings, page = null, text, words, stems } of chunks) {
      const values = [++chunkId, documentId, hash, JSON.stringify(headings), page, text];
      sql.run("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)", ...values);
      rows.push({ table: "terms", id: chunkId, ...words });
      if (!stems) continue;
      rows.push({ table: stemTable(stems.language), id: chunkId, ...stems });
      languages.add(stems.language);
    }
  }
  for (const language of languages) createStemTable(sql, language);
  // Last and together, since other statements make FTS5 write out what it has gathered.
  for (const { table, id, context, body } of rows) {
    sql.run(
      `INSERT INTO ${table} (rowid, context, body) VALUES (CAST(? AS INTEGER), ?, ?)`,
      id,
      context,
      body,
    );
  }
}

export function deleteDocuments(sql: Sql, documents: { id: number }[]): void {
  const ids = JSON.stringify(documents.map(({ id }) => id));
  const listed = "(SELECT value FROM json_each(?))";
  for (const table of ["terms", ...indexedLanguages(sql).map(stemTable)]) {
    sql.run(`DELETE FROM ${table} WHERE rowid IN (SELECT id FROM chunks WHERE document IN ${listed})`, ids);
  }
  sql.run(`DELETE FROM chunks WHERE document IN ${listed}`, ids);
  sql.run(`DELETE FROM documents WHERE id IN ${listed}`, ids);
}

/**
 * Drops what nobody has used for a week: the uploads of other shelves, and vectors, which are worth
 * keeping for a while in case their text comes back. Unreadable documents get another try after a day.
 */
export function tidy(sql: Sql): void {
  const stale = sql.all<{ id: number }>(
    `SELECT id FROM documents WHERE version != '' AND seen_at < unixepoch('now', '-7 days')
     OR problem IS NOT NULL AND seen_at < unixepoch('now', '-1 day')`,
  );
  deleteDocuments(sql, stale);
  sql.script(`
    UPDATE vectors SET unused_since = iif(unused_since IS NULL, unixepoch(), NULL)
    WHERE (unused_since IS NULL) != EXISTS (SELECT 1 FROM chunks WHERE chunks.hash = vectors.hash);
    DELETE FROM vectors WHERE unused_since < unixepoch('now', '-7 days')`);
}

function lastId(sql: Sql, table: "documents" | "chunks"): number {
  return sql.all<{ id: number | null }>(`SELECT max(id) AS id FROM ${table}`)[0]?.id ?? 0;
}
