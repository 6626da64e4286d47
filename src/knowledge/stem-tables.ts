import type { Sql } from "../store/sqlite/database.js";
import { LANGUAGES, type Language } from "./search/stemmers.js";

// Every chunk's words are in `terms`. Its stems go in a further table, one for each language, because
// BM25 weighs a term by how rare it is in its table: among English chunks, any German stem would be rare.

export function stemTable(language: Language): string {
  return `stems_${language}`;
}

export function createStemTable(sql: Sql, language: Language): void {
  sql.script(
    `CREATE VIRTUAL TABLE IF NOT EXISTS ${stemTable(language)} USING fts5(context, body, tokenize = 'ascii')`,
  );
}

export function indexedLanguages(sql: Sql): Language[] {
  const present = sql.all<{ at: number }>(
    "SELECT key AS at FROM json_each(?) WHERE value IN (SELECT name FROM sqlite_schema)",
    JSON.stringify(LANGUAGES.map(stemTable)),
  );
  return present.flatMap(({ at }) => LANGUAGES[at] ?? []);
}
