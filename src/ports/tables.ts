import type { Blobs } from "./blobs.js";
import type { Scope } from "./tools.js";

export type Cell = string | number | null;

export interface Rows {
  columns: string[];
  /** An integer that a number cannot hold exactly is text. */
  rows: Cell[][];
  /** The query gives more than were asked for. */
  isCut: boolean;
  /** Names the outside text in the tables that it may have read. */
  outside: string[];
  /** What is in doubt about those tables, and the columns that it names. */
  doubts?: string[];
}

/** The tables of one conversation, and those among the documents that its channel may search. */
export interface Tables {
  hasAny(scope: Scope): boolean;
  /** One SELECT. Rejects with a `RefusedError` that says what is wrong with it, or which limit it met. */
  query(
    sql: string,
    scope: Scope & { blobs: Blobs },
    options: { mostRows: number; signal: AbortSignal },
  ): Promise<Rows>;
}
