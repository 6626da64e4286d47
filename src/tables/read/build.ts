import type { SheetCell } from "../../knowledge/readers/sheets.js";
import { RefusedError } from "../../ports/errors.js";
import { clip, oneLine } from "../../util/text.js";
import { uniqueNames } from "../names.js";
import { pack } from "../packing.js";
import { type Outline, type PackedTable, TABLE_LIMITS } from "../table.js";
import { amountIn, type Convention, readColumn } from "./columns.js";
import type { Layout, Row } from "./layout.js";
import { type DecimalMark, markOf } from "./numbers.js";

const SAMPLE_ROWS = 1000;
const MOST_REMARKS = 12;

/** Without what cannot be seen, nor what libsql cannot hold. */
export function tidy(cell: SheetCell): SheetCell {
  return typeof cell === "string"
    ? cell
        .replace(/[\0\p{Cs}\u200b\ufeff]/gu, "")
        .replace(/[\u00a0\u202f]/g, " ")
        .trim() || null
    : cell;
}

export function conventionOf(rows: Row[], likely: DecimalMark): Convention {
  const mark = markOf(rows.slice(0, SAMPLE_ROWS).flatMap((row) => row.map(amountIn)));
  return { mark: mark ?? likely, isProven: mark !== undefined };
}

export function buildTable({ header, body, remarks, doubts }: Layout, convention: Convention): PackedTable {
  const width = body.reduce((most, row) => Math.max(most, row.length), header.length);
  const used = Array.from({ length: width }, (_, x) => x).filter(
    (x) => (header[x] ?? null) !== null || body.some((row) => (row[x] ?? null) !== null),
  );
  if (used.length > TABLE_LIMITS.columns)
    throw new RefusedError(`It has more than ${TABLE_LIMITS.columns} columns, which is the limit.`);
  const unique = uniqueNames();
  const names = used.map((x, at) => unique(clip(oneLine(String(header[x] ?? `column_${at + 1}`)), 80)));
  const filled = used.flatMap((x, at) =>
    readColumn(
      names[at] ?? "",
      body.map((row) => row[x] ?? null),
      convention,
    ).map((column, index) => (index === 0 ? column : { ...column, name: unique(column.name) })),
  );
  const rows = body.map((_, y) => filled.map(({ values }) => values[y] ?? null));
  const short = (text: string): string => clip(text, TABLE_LIMITS.sampleCharacters);
  const outline: Outline = {
    columns: filled.map(({ values: _values, ...column }) => column),
    rowCount: rows.length,
    sample: rows
      .slice(0, TABLE_LIMITS.sampleRows)
      .map((row) => row.map((cell) => (typeof cell === "string" ? short(cell) : cell))),
    remarks: remarks.slice(0, MOST_REMARKS).map(short),
    doubts: doubts.map((doubt) => clip(doubt, 300)),
  };
  return { outline, bytes: pack(outline, rows) };
}
