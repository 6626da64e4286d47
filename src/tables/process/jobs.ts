import { RefusedError } from "../../ports/errors.js";
import type { Query } from "../query/run.js";
import type { TableFile } from "../read/files.js";
import type { FileFormat } from "../write.js";

/** Starts the clock anew, with the time limit of that stage. */
export type Allow = (stage: "query" | "work") => void;

/** Each loads only what it needs, since a process starts for every one. */
export const jobs = {
  readFile: async (file: TableFile) => (await import("../read/files.js")).readTables(file),

  readRecords: async (text: string) => (await import("../read/records.js")).readRecords(text),

  query: async (query: Query, allow: Allow) =>
    (await import("../query/run.js")).runQuery(query, () => allow("query")),

  /** The rows never pass through the bot's own process. */
  async queryToFile(query: Query & { format: FileFormat }, allow: Allow) {
    const outcome = (await import("../query/run.js")).runQuery(query, () => allow("query"));
    allow("work");
    if ("mistake" in outcome) return outcome;
    const { columns, rows, isCut, doubts } = outcome;
    if (isCut)
      throw new RefusedError(
        `The query gives more than ${query.mostRows.toLocaleString("en-US")} rows, which is the limit for a file.`,
      );
    const bytes = await (await import("../write.js")).writeRows([columns, ...rows], query.format);
    return { bytes, rowCount: rows.length, doubts };
  },
};

export type Jobs = typeof jobs;
export type Input<Name extends keyof Jobs> = Parameters<Jobs[Name]>[0];
export type Result<Name extends keyof Jobs> = Awaited<ReturnType<Jobs[Name]>>;

export interface Limits {
  readMs: number;
  queryMs: number;
  memoryMb: number;
}

export type Breach = "query" | "work" | "memory";
export type Reply = { result: unknown } | { refusal: string } | { fault: string };
