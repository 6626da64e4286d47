import Libsql from "libsql";
import { messageOf, RefusedError } from "../../ports/errors.js";
import type { Cell, Rows } from "../../ports/tables.js";
import { doubtsOf } from "../doubts.js";
import { inQuotes } from "../names.js";
import { batchesOf, outlineOf } from "../packing.js";
import { type Column, type Outline, TABLE_LIMITS } from "../table.js";
import { exactly } from "./exact.js";
import { checkProgram } from "./program.js";
import { wordsOf } from "./statement.js";

export interface Query {
  sql: string;
  tables: { name: string; bytes: Uint8Array }[];
  mostRows: number;
}

/** A `mistake` is in the SQL, and is best put right with the tables and columns at hand. */
export type Outcome = Omit<Required<Rows>, "outside"> | { mistake: string };

const AFFINITY: Record<Column["type"], string> = {
  text: "TEXT",
  date: "TEXT",
  integer: "INTEGER",
  boolean: "INTEGER",
  number: "REAL",
};

/** Blocks, and limits SQLite's memory for the whole process, so it needs a process of its own. */
export function runQuery({ sql, tables, mostRows }: Query, onLoaded: () => void): Outcome {
  const words = wordsOf(sql);
  const db = new Libsql(":memory:");
  try {
    db.exec(`PRAGMA temp_store = MEMORY; PRAGMA hard_heap_limit = ${TABLE_LIMITS.queryMemoryMb * 2 ** 20}`);
    const outlines = tables.map(({ name, bytes }) => load(db, name, bytes));
    db.exec("PRAGMA query_only = ON");
    onLoaded();
    checkProgram(db, sql);
    const statement = db.prepare(sql).raw().safeIntegers();
    const columns = statement.columns().map(({ name }) => name);
    const named = outlines
      .flatMap((outline) => outline.columns)
      .filter(({ name }) => words.has(name.toLowerCase()) || columns.includes(name));
    const doubts = doubtsOf({ doubts: outlines.flatMap((outline) => outline.doubts), columns: named });
    const rows = statement.iterate([]) as Iterable<unknown[]>;
    return { columns, doubts, ...take(rows, mostRows, exactly(named, words.has("/"))) };
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    if (!/out of memory/.test(messageOf(error))) return { mistake: messageOf(error) };
    throw new RefusedError(
      `The query needs more than ${TABLE_LIMITS.queryMemoryMb} MB of memory, which is the limit. Filter or group before joining.`,
    );
  }
}

function load(db: Libsql.Database, name: string, bytes: Uint8Array): Outline {
  const outline = outlineOf(bytes);
  const declared = outline.columns.map((column) => `${inQuotes(column.name)} ${AFFINITY[column.type]}`);
  db.exec(`CREATE TABLE ${inQuotes(name)} (${declared.join(", ")})`);
  const values = outline.columns.map((_, at) => `value ->> ${at}`);
  const insert = db.prepare(`INSERT INTO ${inQuotes(name)} SELECT ${values.join(", ")} FROM json_each(?)`);
  for (const batch of batchesOf(bytes)) insert.run([batch]);
  return outline;
}

function take(
  found: Iterable<unknown[]>,
  mostRows: number,
  exact: (value: number) => number,
): Pick<Rows, "rows" | "isCut"> {
  const rows: Cell[][] = [];
  let characters = 0;
  for (const values of found) {
    if (rows.length === mostRows) return { rows, isCut: true };
    const row = values.map((value) => cellOf(value, exact));
    for (const cell of row) characters += String(cell).length + 1;
    if (characters > TABLE_LIMITS.resultCharacters) {
      throw new RefusedError(
        `The result is over the limit of ${TABLE_LIMITS.resultCharacters / 1e6} million characters. Select less.`,
      );
    }
    rows.push(row);
  }
  return { rows, isCut: false };
}

function cellOf(value: unknown, exact: (value: number) => number): Cell {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? exact(value) : String(value);
  if (typeof value === "string" || value === null) return value;
  throw new RefusedError("A result cannot hold binary data. Use hex().");
}
