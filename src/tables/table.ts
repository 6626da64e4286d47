import type { Cell } from "../ports/tables.js";

export interface Column {
  name: string;
  /** A date is ISO text, and a boolean is 1 or 0. */
  type: "text" | "integer" | "number" | "date" | "boolean";
  /** The currency that its values were written in. */
  unit?: string;
  /** What the model must know before it trusts the values. */
  doubts: string[];
  /** Of a `number`: the most decimal places, and the sum without signs, which bounds a sum's rounding error. */
  decimals?: number;
  magnitude?: number;
}

/** All but the rows. */
export interface Outline {
  columns: Column[];
  rowCount: number;
  /** The first rows, with long text cut. */
  sample: Cell[][];
  /** Titles and notes around the table. */
  remarks: string[];
  /** Those about its rows. */
  doubts: string[];
}

export interface PackedTable {
  /** Set if its file has several. */
  sheet?: string;
  outline: Outline;
  bytes: Uint8Array;
}

export const TABLE_LIMITS = {
  columns: 500,
  sheets: 20,
  sampleRows: 30,
  sampleCharacters: 200,
  /** Processes at once, for all conversations. */
  processes: 3,
  readMs: 45_000,
  queryMs: 10_000,
  memoryMb: 1024,
  /** SQLite's share, for the tables and the query's work. */
  queryMemoryMb: 512,
  sqlCharacters: 10_000,
  shownRows: 200,
  fileRows: 200_000,
  resultCharacters: 20_000_000,
} as const;
