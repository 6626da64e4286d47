import { RefusedError } from "../ports/errors.js";
import { tableName, uniqueNames } from "./names.js";
import { apart, type JobOptions } from "./process/apart.js";
import type { TableFile } from "./read/files.js";
import type { PackedTable } from "./table.js";

const WHAT_FITS =
  "About 500,000 rows of 6 columns fit, or a million of 2. Split the file, or save only the rows and columns that are needed.";

export interface NamedTable extends PackedTable {
  name: string;
}

/** A file's tables, as `name` or `name_SHEET`. Rejects with a `RefusedError` that begins with the file's name. */
export async function tablesOf(file: TableFile, name: string, options: JobOptions): Promise<NamedTable[]> {
  const tables = await apart("readFile", file, options).catch((error: unknown) => {
    if (!(error instanceof RefusedError) || error.message.startsWith(file.name)) throw error;
    const advice = error.message.startsWith("It is too large") ? ` ${WHAT_FITS}` : "";
    throw new RefusedError(`${file.name} cannot be a table. ${error.message}${advice}`);
  });
  const unique = uniqueNames();
  return tables.map((table) => ({
    ...table,
    name: unique(table.sheet === undefined ? name : `${name}_${tableName(table.sheet)}`),
  }));
}
