import { posix } from "node:path";

export const QUERY_TABLE = "query_table";

const TABLE_FILE = /\.(csv|tsv|xlsx|xlsm)$/i;
const TABLE_TYPE = /^text\/(csv|tab-separated-values)|spreadsheetml\.sheet$/;
/** Those of SQLite's keywords that cannot be a bare name, or mean something else as one. */
const RESERVED = new Set(
  `add all alter and as autoincrement between case cast check collate commit constraint create cross current_date
  current_time current_timestamp default deferrable delete distinct drop else escape except exists foreign from full
  group having in index inner insert intersect into is isnull join left limit natural not nothing notnull null on or
  order outer primary raise references returning right select set table then to transaction union unique update using
  values when where`.split(/\s+/),
);

export const isTableFile = (name: string, mimeType = ""): boolean =>
  TABLE_FILE.test(name) || TABLE_TYPE.test(mimeType);

/** `Sales 2026` is `sales_2026`. */
export function tableName(text: string): string {
  const words = text
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ["data"];
  return [...words.join("_")]
    .slice(0, 80)
    .join("")
    .replace(/^(?=(sqlite|libsql)_)/, "t_");
}

export const nameOfFile = (path: string): string => tableName(posix.parse(path).name);

export const inQuotes = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** As a query must write it. */
export function inSql(name: string): string {
  const isBare = /^[\p{L}_][\p{L}\p{M}\p{N}_]*$/u.test(name) && !RESERVED.has(name.toLowerCase());
  return isBare ? name : inQuotes(name);
}

/** SQL takes no notice of case. */
export function uniqueNames(): (name: string) => string {
  const taken = new Set<string>();
  return (name) => {
    let unique = name;
    for (let count = 2; taken.has(unique.toLowerCase()); count++) unique = `${name}_${count}`;
    taken.add(unique.toLowerCase());
    return unique;
  };
}
