import type { SheetCell } from "../../knowledge/readers/sheets.js";
import { plural } from "../../util/wording.js";
import { amountIn } from "./columns.js";
import { dayOf } from "./dates.js";

export type Row = SheetCell[];

/** A table, apart from what people write around it. */
export interface Layout {
  header: Row;
  body: Row[];
  remarks: string[];
  doubts: string[];
}

const SAMPLE_ROWS = 100;
const MOST_TITLE_ROWS = 15;
const MOST_NOTE_ROWS = 10;
const YEAR = /^(19|20)\d\d$/;

export const filledIn = (row: Row = []): SheetCell[] => row.filter((cell) => cell !== null);
export const lineOf = (row: Row): string => filledIn(row).join(" | ");

export function findLayout(rows: Row[]): Layout {
  const start = findStart(rows.slice(0, SAMPLE_ROWS));
  const hasHeader = isHeader(rows[start] ?? [], rows.slice(start + 1, start + SAMPLE_ROWS));
  const header = hasHeader ? (rows[start] ?? []) : [];
  const below = rows.slice(start + Number(hasHeader));
  const notes = below.splice(findEnd(below, filledIn(rows[start]).length));
  const filled = below.filter((row) => row.some((cell) => cell !== null));
  const body = filled.filter((row) => !hasHeader || header.some((cell, at) => cell !== (row[at] ?? null)));

  const doubts = hasHeader
    ? []
    : ["No row reads as a header, so the first row is data and the columns are numbered."];
  if (body.length < filled.length)
    doubts.push(`Left out: ${plural(filled.length - body.length, "repeat")} of the header.`);
  const reach = header.findLastIndex((cell) => cell !== null);
  const wide = body.filter((row) => row.findLastIndex((cell) => cell !== null) > reach);
  if (hasHeader && wide[0]) {
    doubts.push(
      `The header has too few names for ${plural(wide.length, "row")}, whose values may be in the wrong columns, such as: ${lineOf(wide[0])}`,
    );
  }
  const joined = withGroups(header, rows[start - 1] ?? []);
  if (joined) doubts.push("The header has two rows. Each upper name is taken to reach as far as the next.");
  return {
    header: joined ?? header,
    body,
    doubts,
    remarks: [...rows.slice(0, start), ...notes].map(lineOf).filter(Boolean),
  };
}

/** Names that repeat, such as Actual and Budget, are told apart by the row above them. */
function withGroups(header: Row, upper: Row): Row | undefined {
  const names = filledIn(header);
  if (new Set(names).size === names.length || filledIn(upper).length < 2) return undefined;
  return header.map((name, x) => {
    const group = filledIn(upper.slice(0, x + 1)).at(-1);
    if (name === null) return upper[x] ?? null;
    return group === undefined || group === name ? name : `${group} ${name}`;
  });
}

/** Titles are narrower than the table, or else set off from a row of names by an empty one. */
function findStart(rows: Row[]): number {
  const counts = rows.map((row) => filledIn(row).length);
  const usual = counts.filter(Boolean).sort((a, b) => a - b);
  const width = usual[Math.floor(usual.length * 0.75)] ?? 0;
  const first = Math.max(
    counts.findIndex((count) => count > width / 2),
    0,
  );
  for (let at = first + 1; at <= first + MOST_TITLE_ROWS && at < rows.length; at++) {
    const lead = (counts[at] ?? 0) - Math.max(...counts.slice(0, at));
    const next = rows.slice(at + 1).find((row) => filledIn(row).length > 0);
    const standsOut = lead > 0 || (lead === 0 && counts[at - 1] === 0);
    if (standsOut && next && isNames(rows[at] ?? []) && !isNames(next)) return at;
  }
  return first;
}

const isName = (cell: SheetCell): boolean =>
  YEAR.test(String(cell)) || (typeof cell === "string" && !amountIn(cell) && !dayOf(cell));
const isNames = (row: Row): boolean => filledIn(row).every(isName);
const isDay = (cell: SheetCell | undefined): boolean => typeof cell === "string" && dayOf(cell) !== undefined;

/** A date can head a column of amounts. */
function isHeader(row: Row, below: Row[]): boolean {
  return row.every(
    (cell, at) => cell === null || isName(cell) || (isDay(cell) && !below.some((each) => isDay(each[at]))),
  );
}

/** Where the notes under a table begin. They are lone texts, after an empty row unless the table is wide. */
function findEnd(rows: Row[], width: number): number {
  const isNote = (row: Row): boolean => filledIn(row).length <= 1 && isNames(row);
  const last = rows.findLastIndex((row) => !isNote(row));
  const tail = rows.slice(last + 1);
  if (last === -1 || width < 2 || tail.filter((row) => lineOf(row)).length > MOST_NOTE_ROWS)
    return rows.length;
  const gap = tail.findIndex((row) => !lineOf(row));
  const isSentence = (row: Row): boolean => /\S+ \S+ \S+|[:#*]/.test(lineOf(row));
  const first = tail.findIndex((row, at) => at === gap || (width > 2 && isSentence(row)));
  return first === -1 ? rows.length : last + 1 + first;
}
