import { RefusedError } from "../ports/errors.js";
import { tableName, uniqueNames } from "./names.js";
import { apart, type JobOptions } from "./process/apart.js";
import type { TableFile } from "./read/files.js";
import type { PackedTable } from "./table.js";

export interface NamedTable extends PackedTable {
  name: string;
}

/** A file's tables, as `name` or `name_SHEET`. Rejects with a `RefusedError` that begins with the file's name. */
export async function tablesOf(file: TableFile, name: string, options: JobOptions): Promise<NamedTable[]> {
  const tables = await apart("readFile", file, options).catch((error: unknown) => {
    if (!(error instanceof RefusedError) || error.message.startsWith(file.name)) throw error;
    throw new RefusedError(`${file.name} cannot be a table. ${error.message}`);
  });
  const unique = uniqueNames();
  return tables.map((table) => ({
    ...table,
    name: unique(table.sheet === undefined ? name : `${name}_${tableName(table.sheet)}`),
  }));
}
