import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type JournalEntry, shardOf } from "../../ports/store.js";
import type { Item, Source } from "../backup/items.js";
import { decode } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import { load } from "./conversations.js";
import type { Database, Sql } from "./database.js";
import { isLocked, openDatabase, UNFINISHED_IMPORT } from "./index.js";

/** Reads one snapshot, and holds no lock, so a bot may run meanwhile. */
export async function openSqliteSource(directory: string): Promise<Source> {
  const exists = existsSync(resolve(directory, "errand.db"));
  const opened = exists ? await openDatabase(directory, "read") : undefined;
  return {
    ...sourceOf(directory, opened?.database),
    isInUse: async () => exists && isLocked(directory),
    close: async () => opened?.close(),
  };
}

export function sourceOf(directory: string, database?: Database): Omit<Source, "isInUse" | "close"> {
  return {
    where: resolve(directory),
    async *items() {
      if (database) yield* database.snapshot(itemsOf);
    },
    async strangers() {
      const tables = (await database?.read(tablesOf)) ?? [];
      return tables.filter((table) => !CARRIED.includes(table) && table !== UNFINISHED_IMPORT);
    },
  };
}

export const CARRIED = [
  "marks",
  "conversations",
  "inbox",
  "journals",
  "cards",
  "audit",
  "counters",
  "bookmarks",
  "shelves",
];

function tablesOf(sql: Sql): string[] {
  const statement = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'";
  return sql.all<{ name: string }>(statement).map(({ name }) => name);
}

interface Rows {
  marks: { mark: string; expires_at: number };
  conversations: { id: string; due_at: number | null; expires_at: number };
  cards: { entry: string };
  audit: { shard: number; written_at: number; expires_at: number; record: string };
  counters: { key: string; points: number; expire: number };
  bookmarks: { platform: string; key: string; value: string };
  shelves: { shelf: string; name: string; value: string };
}

function* itemsOf(sql: Sql): Generator<Item> {
  for (const row of rows(sql, "marks")) yield { kind: "mark", mark: row.mark, expiresAt: row.expires_at };
  for (const { id, due_at, expires_at } of rows(sql, "conversations", "id, due_at, expires_at")) {
    yield { kind: "conversation", id, ...load(sql, id), dueAt: due_at ?? undefined, expiresAt: expires_at };
  }
  for (const { id } of sql.all<{ id: string }>("SELECT DISTINCT journal AS id FROM journals")) {
    const found = sql.all<{ entry: string }>(
      "SELECT entry FROM journals WHERE journal = ? ORDER BY position",
      id,
    );
    yield { kind: "journal", id, entries: found.map(({ entry }) => decode<JournalEntry>(entry)) };
  }
  for (const row of rows(sql, "cards")) {
    // Redis lists a card in its conversation's shard, which this table does not record.
    const entry = decode<JournalEntry & { conversationId: string }>(row.entry);
    yield { kind: "card", shard: shardOf(entry.conversationId), entry };
  }
  for (const { shard, written_at, expires_at, record } of rows(sql, "audit")) {
    yield { kind: "audit", shard, writtenAt: written_at, expiresAt: expires_at, record: decode(record) };
  }
  for (const { key, points, expire } of rows(sql, "counters")) {
    yield { kind: "counter", key: decode(key), total: points, expiresAt: expire };
  }
  for (const { platform, key, value } of rows(sql, "bookmarks")) {
    yield { kind: "bookmark", platform, key: decode(key), value: decode(value) };
  }
  for (const { shelf, name, value } of rows(sql, "shelves", "*", 1)) {
    yield { kind: "shelved", shelf, name: decode(name), value: decode(value) };
  }
}

/** In the order in which they were inserted. */
function* rows<Table extends keyof Rows>(
  sql: Sql,
  table: Table,
  columns = "*",
  pageSize = PAGE_SIZE,
): Generator<Rows[Table]> {
  const statement = `SELECT rowid AS cursor, ${columns} FROM ${table} WHERE rowid > ? ORDER BY rowid LIMIT ?`;
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: (Rows[Table] & { cursor: number })[] = sql.all(statement, after, pageSize);
    yield* page;
    after = page.at(-1)?.cursor;
  }
}
