import { z } from "zod";
import { conversationIdOf, estimateTokens, newestThatFit } from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";
import type { Tables } from "../../ports/tables.js";
import type { ConversationFile } from "../../ports/working-set.js";
import { describeTable } from "../../tables/describe.js";
import { asNotes } from "../../tables/doubts.js";
import { tablesOf } from "../../tables/files.js";
import { keepTable } from "../../tables/kept.js";
import { isTableFile, nameOfFile, QUERY_TABLE } from "../../tables/names.js";
import { TABLE_LIMITS } from "../../tables/table.js";
import { plural } from "../../util/wording.js";
import { builtin, type Definition, type Output, type Run } from "../definitions.js";

const FOOTNOTE_TOKENS = 60;

export function queryTable(tables: Tables): Definition {
  return builtin({
    name: QUERY_TABLE,
    summary: "Query attached spreadsheets and other tables with SQL.",
    tier: "bookkeeping",
    description:
      "Run one SQLite SELECT on the tables. Get every count, sum and average from it, never from rows that you saw. Integers divide without a remainder; round() amounts before comparing them.",
    schema: z.object({ sql: z.string() }),
    isOffered: (scope) => tables.hasAny(scope),
    async run({ sql }, run, signal) {
      const found = await tables.query(sql, run, { mostRows: TABLE_LIMITS.shownRows, signal });
      const head = [...asNotes(found.doubts ?? []), JSON.stringify(found.columns)].join("\n");
      const room = run.resultTokens - estimateTokens(head) - FOOTNOTE_TOKENS;
      const lines = found.rows.map((row) => JSON.stringify(row));
      const cost = (line: string): number => (line.length > room * 4 ? room + 1 : estimateTokens(line) + 1);
      // One row is given even if it is too long, since `read_result` can page it.
      const shown = lines.slice(0, Math.max(newestThatFit(lines.toReversed(), room, cost).length, 1));
      const foot =
        found.isCut || shown.length < lines.length
          ? `[Only the first ${plural(shown.length, "row")}: there are more. Group or filter them, or use attach_file for all.]`
          : `[${plural(shown.length, "row")}]`;
      return {
        value: [head, ...shown, foot].join("\n"),
        outside: found.outside.length > 0 ? found.outside : undefined,
      };
    },
  });
}

/** Keeps an attached file's tables, and describes them. */
export async function attachedTables(
  file: ConversationFile,
  bytes: Uint8Array,
  { place, blobs, workingSet, resultTokens, outside }: Run,
  signal: AbortSignal,
): Promise<Output> {
  const plainName = nameOfFile(file.name);
  const options = { owner: conversationIdOf(place), signal };
  const read = await tablesOf({ name: file.name, mimeType: file.mimeType, bytes }, plainName, options);
  if (read.length === 0) throw new RefusedError(`${file.name} is empty.`);
  const hasNamesake = workingSet.files.some(
    ({ id, name, mimeType }) =>
      id !== file.id && isTableFile(name, mimeType) && nameOfFile(name) === plainName,
  );
  const tables = [];
  const descriptions = [];
  for (const { name, outline, bytes } of read) {
    const table = await keepTable(name, bytes, blobs, outside);
    tables.push(table);
    descriptions.push(describeTable(hasNamesake ? table.id : name, outline, resultTokens / read.length));
  }
  return { value: descriptions.join("\n\n"), workingSet: { tables } };
}
