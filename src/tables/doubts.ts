import { inSql } from "./names.js";
import type { Outline } from "./table.js";

export function doubtsOf({ doubts, columns }: Pick<Outline, "doubts" | "columns">): string[] {
  return [
    ...doubts,
    ...columns.flatMap(({ name, doubts }) =>
      doubts.length > 0 ? `${inSql(name)}: ${doubts.join("; ")}.` : [],
    ),
  ];
}

export const asNotes = (doubts: string[]): string[] => doubts.map((doubt) => `Note: ${doubt}`);
