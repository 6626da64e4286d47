import { RateLimiterSQLite } from "rate-limiter-flexible";
import type { Store } from "../../ports/store.js";
import { encode, wholeMs } from "../encoding.js";
import type { Database, Parameter, Sql } from "./database.js";

export function createCounters(database: Database): Store["count"] {
  const limiter = new RateLimiterSQLite({
    storeClient: asBetterSqlite3(database),
    storeType: "better-sqlite3",
    tableName: "counters",
    tableCreated: true,
    keyPrefix: "",
    // Callers apply their own limits and windows.
    points: 0,
    duration: 0,
  });

  return async (key, amount, windowMs) => {
    const points = Math.ceil(amount);
    if (points <= 0) return database.write((sql) => giveBack(sql, encode(key), -points));
    const window = { customDuration: Math.max(wholeMs(windowMs), 1) / 1000 };
    const counter = await limiter.penalty(encode(key), points, window);
    return { total: counter.consumedPoints, resetInMs: Math.round(counter.msBeforeNext) };
  };
}

/** The limiter's own `reward` goes below zero, and opens a window just to hold that credit. */
function giveBack(sql: Sql, key: string, points: number): { total: number; resetInMs: number } {
  const now = Date.now();
  const [counter] = sql.all<{ points: number; expire: number }>(
    "UPDATE counters SET points = max(points - ?, 0) WHERE key = ? AND expire > ? RETURNING points, expire",
    points,
    key,
    now,
  );
  return { total: counter?.points ?? 0, resetInMs: counter ? Math.round(counter.expire - now) : 0 };
}

/** What the limiter's `penalty` needs of better-sqlite3, so that it too goes through the wrapper. */
function asBetterSqlite3(database: Database): object {
  let current: Sql | undefined;
  return {
    transaction: (work: () => unknown) => () =>
      database.write((sql) => {
        current = sql;
        return work();
      }),
    prepare: (statement: string) => ({
      get: (...parameters: Parameter[]) => current?.all(statement, ...parameters)[0],
    }),
  };
}
