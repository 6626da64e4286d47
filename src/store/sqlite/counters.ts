import { encode, wholeMs } from "../encoding.js";
import type { Sql } from "./database.js";

/** Opens a new window if the last one has ended. */
const ADD = `INSERT INTO counters (key, points, expire) VALUES (?1, ?2, ?3 + ?4)
  ON CONFLICT DO UPDATE SET points = iif(expire > ?3, points, 0) + ?2, expire = iif(expire > ?3, expire, ?3 + ?4)
  RETURNING points, expire`;
/** Never goes below zero, and opens no window just to hold a credit. */
const GIVE_BACK = `UPDATE counters SET points = max(points + ?2, 0) WHERE key = ?1 AND expire > ?3
  RETURNING points, expire`;

type Counter = { points: number; expire: number };

export function count(sql: Sql, key: string, amount: number, windowMs: number) {
  const points = Math.ceil(amount);
  const now = Date.now();
  const [counter] =
    points > 0
      ? sql.all<Counter>(ADD, encode(key), points, now, Math.max(wholeMs(windowMs), 1))
      : sql.all<Counter>(GIVE_BACK, encode(key), points, now);
  return { total: counter?.points ?? 0, resetInMs: counter ? Math.round(counter.expire - now) : 0 };
}
