import type { Sql } from "../store/sqlite/database.js";
import { stemmerOf } from "./search/stemmers.js";
import { anyOf, phrasesOf } from "./search/terms.js";
import { indexedLanguages, stemTable } from "./stem-tables.js";
import { bind, IS_VISIBLE, type View, WITH_VIEW } from "./view.js";

/** Scoring is what a query costs. Past this many matches, only chunks with its rarer words are scored. */
const MAX_SCORED = 8000;
/** How many more than were asked for are checked for visibility at first. */
const SHORTLIST_FACTOR = 20;
const NO_LIMIT = -1;
/** How far down the rankings by words and by stems are compared, however few hits are wanted. */
const MIN_DEPTH = 50;

/** A chunk, and its score. Higher is better. */
interface Hit {
  id: number;
  score: number;
}

/**
 * Best first. A query is too short to tell its language, so it is stemmed in each one that the index
 * holds. Within a language the stems decide the order; a chunk that they miss keeps its words' score.
 */
export function byKeywords(sql: Sql, query: string, view: View, limit: number): Hit[] {
  const languages = indexedLanguages(sql);
  const depth = languages.length > 0 ? Math.max(limit, MIN_DEPTH) : limit;
  const byWords = search(sql, "terms", phrasesOf(query), view, depth);
  const hits = new Map(byWords.map((hit) => [hit.id, hit]));
  for (const language of languages) {
    const byStems = search(sql, stemTable(language), phrasesOf(query, stemmerOf(language)), view, depth);
    for (const hit of levelled(byStems, byWords)) hits.set(hit.id, hit);
  }
  return [...hits.values()].sort((a, b) => b.score - a.score).slice(0, limit);
}

/** BM25 scores a small table low, so a language's best hit is raised to the best that its words scored. */
function levelled(byStems: Hit[], byWords: Hit[]): Hit[] {
  const ids = new Set(byStems.map(({ id }) => id));
  const level = byWords.find(({ id }) => ids.has(id))?.score ?? 0;
  const factor = Math.max(1, level / (byStems[0]?.score ?? 1));
  return byStems.map(({ id, score }) => ({ id, score: score * factor }));
}

/** Tries a shortlist first, and scores every match only if too little of that is visible. */
function search(sql: Sql, table: string, phrases: string[], view: View, limit: number): Hit[] {
  const counted = countMatches(sql, table, phrases);
  if (counted.every(({ n }) => n === 0)) return [];
  const rank = (depth: number, among?: string): Hit[] =>
    sql.all<Hit>(
      // The plus keeps FTS5 from running the whole match again for each candidate.
      `${WITH_VIEW}, scored AS MATERIALIZED (
         SELECT rowid AS id, -bm25(${table}) AS score FROM ${table}
         WHERE ${table} MATCH ?3 AND (?4 IS NULL OR +rowid IN (SELECT rowid FROM ${table} WHERE ${table} MATCH ?4))
         ORDER BY score DESC LIMIT ?5)
       SELECT c.id, score FROM scored CROSS JOIN chunks c USING (id) CROSS JOIN documents d ON d.id = c.document
       WHERE ${IS_VISIBLE} ORDER BY score DESC, d.path, c.id LIMIT ?6`,
      ...[...bind(view), anyOf(phrases), among ?? null, depth, limit],
    );

  const rare = rarest(counted);
  const isPruned = rare.length > 0 && rare.length < phrases.length;
  const depth = limit * SHORTLIST_FACTOR;
  const best = rank(depth, isPruned ? anyOf(rare) : undefined);
  const wasAllScored = counted.reduce((sum, { n }) => sum + n, 0) <= Math.min(depth, MAX_SCORED);
  return best.length < limit && !wasAllScored ? rank(NO_LIMIT) : best;
}

type Counted = { phrase: string; n: number };

/** Counts no further than is needed to tell that a phrase is too common. */
function countMatches(sql: Sql, table: string, phrases: string[]): Counted[] {
  const count = `SELECT count(*) AS n FROM (SELECT 1 FROM ${table} WHERE ${table} MATCH ? LIMIT ?)`;
  return phrases.map((phrase) => ({
    phrase,
    n: sql.all<{ n: number }>(count, phrase, MAX_SCORED + 1)[0]?.n ?? 0,
  }));
}

/** As many of the phrases, rarest first, as match `MAX_SCORED` chunks. */
function rarest(counted: Counted[]): string[] {
  const chosen: string[] = [];
  let total = 0;
  for (const { phrase, n } of counted.toSorted((a, b) => a.n - b.n)) {
    total += n;
    if (total <= MAX_SCORED) chosen.push(phrase);
  }
  return chosen;
}
