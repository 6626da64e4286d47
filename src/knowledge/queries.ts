import type { Passage } from "../ports/knowledge.js";
import type { Sql } from "../store/sqlite/database.js";
import { byKeywords } from "./keywords.js";
import type { Problem } from "./scan.js";
import { select } from "./select.js";
import { bind, IS_VISIBLE, type View, WITH_VIEW } from "./view.js";

/** Every vector has a nearest neighbour, however unrelated. Below this cosine, it is not a hit. */
const MIN_SIMILARITY = 0.25;
/** Reciprocal rank fusion: its usual constant, and how far down each ranking it looks. */
const FUSION = { k: 60, depth: 50 };

export interface Vector {
  model: string;
  numbers: Float32Array;
}

export function findPassages(
  sql: Sql,
  { query, vector, view, limit }: { query: string; vector?: Vector; view: View; limit: number },
): Passage[] {
  const depth = Math.max(limit, FUSION.depth);
  const ids = vector
    ? fuse([byKeywords(sql, query, view, depth).map(({ id }) => id), byMeaning(sql, vector, view, depth)])
    : byKeywords(sql, query, view, limit).map(({ id }) => id);
  return ids.slice(0, limit).flatMap((id) => passageOf(sql, id));
}

export function summarise(sql: Sql, view: View): { documents: number; problems: Problem[] } {
  const visible = `FROM documents d WHERE ${IS_VISIBLE}`;
  const [counted] = sql.all<{ n: number }>(`${WITH_VIEW} SELECT count(title) AS n ${visible}`, ...bind(view));
  const problems = select<Problem>(
    sql,
    ["file", "reason"],
    `${WITH_VIEW} SELECT path AS file, problem AS reason ${visible} AND problem IS NOT NULL ORDER BY path`,
    ...bind(view),
  );
  return { documents: counted?.n ?? 0, problems };
}

export interface TableFile {
  file: string;
  version: string;
  /** Its own, and that of the file whose place it takes. */
  scope: string;
}

/** Also those too large to search, which a query may still read. */
export function tableFiles(sql: Sql, view: View): TableFile[] {
  return select<TableFile>(
    sql,
    ["file", "version", "scope"],
    `${WITH_VIEW} SELECT path AS file, version || hash AS version,
       (SELECT group_concat(scope, '/') FROM documents twin WHERE twin.path = d.path) AS scope
     FROM documents d
     WHERE (path LIKE '%.csv' OR path LIKE '%.tsv' OR path LIKE '%.xlsx') AND hides IS NULL AND ${IS_VISIBLE}
     ORDER BY path`,
    ...bind(view),
  );
}

/** The ids of the visible chunks that have no vector, one for each distinct text. */
export function unembedded(sql: Sql, view: View, model: string): number[] {
  return select<{ id: number }>(
    sql,
    ["id"],
    `${WITH_VIEW} SELECT min(c.id) AS id FROM chunks c CROSS JOIN documents d ON d.id = c.document
     WHERE NOT EXISTS (SELECT 1 FROM vectors v WHERE v.hash = c.hash AND model = ?3) AND ${IS_VISIBLE}
     GROUP BY c.hash`,
    ...bind(view),
    model,
  ).map(({ id }) => id);
}

/** Empty if the chunk is gone. */
export function passageOf(sql: Sql, id: number): Passage[] {
  type Row = Record<"file" | "title" | "headings" | "text", string> & {
    page: number | null;
    url: string | null;
  };
  return select<Row>(
    sql,
    ["file", "title", "headings", "page", "url", "text"],
    `SELECT path AS file, title, headings, page, url, text
     FROM chunks JOIN documents ON documents.id = document WHERE chunks.id = ?`,
    id,
  ).map(({ file, title, headings, page, url, text }) => ({
    file,
    title,
    headings: JSON.parse(headings),
    ...(page !== null && { page }),
    ...(url !== null && { url }),
    text,
  }));
}

/** A vector is kept at a byte a number, since every search reads them all. */
export function storeVector(sql: Sql, hash: string, { model, numbers }: Vector): void {
  sql.run("REPLACE INTO vectors VALUES (?, ?, NULL, vector8(unhex(?)))", hash, model, hexOf(numbers));
}

/** A blob cannot be bound. */
function hexOf({ buffer, byteOffset, byteLength }: Float32Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString("hex");
}

function byMeaning(sql: Sql, { model, numbers }: Vector, view: View, limit: number): number[] {
  return sql
    .all<{ id: number }>(
      `${WITH_VIEW},
       query AS MATERIALIZED (SELECT vector8(unhex(?3)) AS wanted),
       near AS MATERIALIZED (
         SELECT hash, vector_distance_cos(vector, wanted) AS distance FROM query CROSS JOIN vectors
         WHERE model = ?4 AND length(vector) = length(wanted))
       SELECT c.id FROM near
       CROSS JOIN chunks c ON c.hash = near.hash CROSS JOIN documents d ON d.id = c.document
       WHERE distance <= ?5 AND ${IS_VISIBLE} ORDER BY distance, c.id LIMIT ?6`,
      ...[...bind(view), hexOf(numbers), model, 1 - MIN_SIMILARITY, limit],
    )
    .map(({ id }) => id);
}

/** A tie goes to the earlier ranking. */
function fuse(rankings: number[][]): number[] {
  const scores = new Map<number, number>();
  for (const ranking of rankings) {
    for (const [rank, id] of ranking.entries()) {
      scores.set(id, (scores.get(id) ?? 0) + 1 / (FUSION.k + rank + 1));
    }
  }
  return [...scores].sort(([, a], [, b]) => b - a).map(([id]) => id);
}
