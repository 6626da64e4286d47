import type { Parameter, Sql } from "../store/sqlite/database.js";

const decoder = new TextDecoder("utf-8", { fatal: true });

/**
 * Reads rows that hold text. They cross as one blob of JSON, because libsql aborts the process on text
 * that is not UTF-8, as a damaged index may hold. For many rows it is also much faster.
 */
export function select<Row>(
  sql: Sql,
  columns: (keyof Row & string)[],
  statement: string,
  ...parameters: Parameter[]
): Row[] {
  const pairs = columns.map((column) => `'${column}', ${column}`).join(", ");
  const [row] = sql.all<{ json: ArrayBuffer }>(
    `SELECT CAST(json_group_array(json_object(${pairs})) AS BLOB) AS json FROM (${statement})`,
    ...parameters,
  );
  try {
    return JSON.parse(decoder.decode(row?.json));
  } catch {
    throw new Error("The index holds corrupt text.");
  }
}
