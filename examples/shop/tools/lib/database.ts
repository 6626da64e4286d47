import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "errand";
import Libsql from "libsql";
import { SEED } from "./seed.js";

/** Always bound as an array: libsql aborts the process on some other shapes. */
type Values = (string | number | null)[];

export type Query = <Row>(sql: string, values?: Values) => Row[];

/** One line of text. It has no control characters, as libsql cuts a string at a NUL. */
export const line = (maxLength: number): z.ZodString =>
  z
    .string()
    .trim()
    .min(1)
    .max(maxLength)
    .refine((text) => !/\p{Cc}/u.test(text), "must be one line of plain text");

let connection: Libsql.Database | undefined;

function connect(): Libsql.Database {
  const file = process.env.SHOP_DATABASE || "data/shop.db";
  mkdirSync(dirname(file), { recursive: true });
  const db = new Libsql(file, { timeout: 2000 });
  db.transaction(() => {
    if (db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'orders'").all([]).length === 0) db.exec(SEED);
  }).immediate();
  return db;
}

/** Runs `work` with the database to itself, and undoes it if it throws. */
export function transaction<Result>(work: (query: Query) => Result): Result {
  connection ??= connect();
  const db = connection;
  const query: Query = <Row>(sql: string, values: Values = []) => db.prepare(sql).all(values) as Row[];
  return db.transaction(() => work(query)).immediate();
}

/** Runs a write once for each call id. A repeat gets the first result and changes nothing. */
export function writeOnce(callId: string, work: (query: Query) => string): string {
  return transaction((query) => {
    const [earlier] = query<{ result: string }>("SELECT result FROM calls WHERE id = ?", [callId]);
    if (earlier) return earlier.result;
    const result = work(query);
    query("INSERT INTO calls (id, result) VALUES (?, ?)", [callId, result]);
    return result;
  });
}
