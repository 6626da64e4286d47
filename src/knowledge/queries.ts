import type { Passage } from "../agent/ports/knowledge.js";
import { anyOf } from "../search/terms.js";
import type { Sql } from "../store/sqlite/database.js";
import type { Problem } from "./scan.js";
import { select } from "./select.js";

/** Scoring is what a query costs. Past this many matches, only chunks with its rarer words are scored. */
const MAX_SCORED = 8000;
/** How many more than were asked for are checked for visibility at first. */
const SHORTLIST_FACTOR = 20;
const NO_LIMIT = -1;
/** Every vector has a nearest neighbour, however unrelated. Below this cosine, it is not a hit. */
const MIN_SIMILARITY = 0.25;
/** Reciprocal rank fusion: its usual constant, and how far down each ranking it looks. */
const FUSION = { k: 60, depth: 50 };

/** The part of the shared index that one process, and one place, may see. */
export interface View {
  /** The version of each entry on this process's shelf, by path. */
  shelf: Map<string, string>;
  /** From `closedFolders`. */
  closed: string[];
}

export interface Vector {
  model: string;
  numbers: Float32Array;
}

/** With `IS_VISIBLE`, takes the first two parameters, which `bind` supplies. */
const WITH_VIEW = `WITH
  shelf AS MATERIALIZED (SELECT value ->> 0 AS path, value ->> 1 AS version FROM json_each(?1)),
  closed AS MATERIALIZED (SELECT value AS mark FROM json_each(?2))`;

/**
 * An entry on the shelf takes the place of the file, unless it removed a content that has since changed.
 * An upload is as restricted as the file that it replaces, which links may put in further folders.
 */
const IS_VISIBLE = `
  CASE WHEN d.version != '' THEN d.version IN (SELECT version FROM shelf)
  ELSE d.path NOT IN (SELECT path FROM shelf) OR EXISTS (
    SELECT 1 FROM documents entry JOIN shelf USING (path, version) WHERE entry.path = d.path AND hides != d.hash)
  END
  AND NOT EXISTS (
    SELECT 1 FROM closed CROSS JOIN documents twin WHERE twin.path = d.path AND instr(twin.scope || '/', mark))`;

function bind({ shelf, closed }: View): string[] {
  return [JSON.stringify([...shelf]), JSON.stringify(closed)];
}

export function findPassages(
  sql: Sql,
  { phrases, vector, view, limit }: { phrases: string[]; vector?: Vector; view: View; limit: number },
): Passage[] {
  const depth = Math.max(limit, FUSION.depth);
  const ids = vector
    ? fuse([byKeywords(sql, phrases, view, depth), byMeaning(sql, vector, view, depth)])
    : byKeywords(sql, phrases, view, limit);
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

/** Tries a shortlist first, and scores every match only if too little of that is visible. */
function byKeywords(sql: Sql, phrases: string[], view: View, limit: number): number[] {
  const rank = (depth: number, among?: string): number[] =>
    sql
      .all<{ id: number }>(
        // The plus keeps FTS5 from running the whole match again for each candidate.
        `${WITH_VIEW}, scored AS MATERIALIZED (
           SELECT rowid AS id, bm25(terms) AS score FROM terms
           WHERE terms MATCH ?3 AND (?4 IS NULL OR +rowid IN (SELECT rowid FROM terms WHERE terms MATCH ?4))
           ORDER BY score LIMIT ?5)
         SELECT c.id FROM scored CROSS JOIN chunks c USING (id) CROSS JOIN documents d ON d.id = c.document
         WHERE ${IS_VISIBLE} ORDER BY score, d.path, c.id LIMIT ?6`,
        ...[...bind(view), anyOf(phrases), among ?? null, depth, limit],
      )
      .map(({ id }) => id);

  const rare = rarest(sql, phrases);
  const isPruned = rare.length > 0 && rare.length < phrases.length;
  const best = rank(limit * SHORTLIST_FACTOR, isPruned ? anyOf(rare) : undefined);
  return best.length < limit ? rank(NO_LIMIT) : best;
}

/** As many of the phrases, rarest first, as match `MAX_SCORED` chunks. */
function rarest(sql: Sql, phrases: string[]): string[] {
  const count = "SELECT count(*) AS n FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)";
  const counted = phrases
    .map((phrase) => ({ phrase, n: sql.all<{ n: number }>(count, phrase, MAX_SCORED + 1)[0]?.n ?? 0 }))
    .sort((a, b) => a.n - b.n);
  const chosen: string[] = [];
  let total = 0;
  for (const { phrase, n } of counted) {
    total += n;
    if (total <= MAX_SCORED) chosen.push(phrase);
  }
  return chosen;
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
