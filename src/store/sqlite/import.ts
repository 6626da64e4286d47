import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { JournalEntry } from "../../ports/store.js";
import type { Item, Target } from "../backup/items.js";
import { encode, wholeMs } from "../encoding.js";
import type { Parameter, Sql } from "./database.js";
import { CARRIED, sourceOf } from "./export.js";
import { hasUnfinishedImport, openDatabase, UNFINISHED_IMPORT } from "./index.js";

export async function openSqliteTarget(directory: string): Promise<Target> {
  const { database, close } = await openDatabase(directory, "import");
  return {
    ...sourceOf(directory, database),
    howToEmpty: `Move ${resolve(directory)} aside, or import in another bot folder. To import into Redis, set REDIS_URL.`,
    // This process has the lock.
    isInUse: async () => false,
    isUnfinished: () => database.read(hasUnfinishedImport),
    begin: () =>
      database.write((sql) => {
        sql.script(`CREATE TABLE IF NOT EXISTS ${UNFINISHED_IMPORT} (unused)`);
        for (const table of CARRIED) sql.script(`DELETE FROM ${table}`);
      }),
    write: (items) =>
      database.write((sql) => {
        for (const item of items) write(sql, item);
      }),
    finish: () => database.write((sql) => sql.script(`DROP TABLE ${UNFINISHED_IMPORT}`)),
    close,
  };
}

function write(sql: Sql, item: Item): void {
  for (const [table, row] of rowsOf(item)) {
    const columns = Object.keys(row);
    const statement = `REPLACE INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`;
    sql.run(statement, ...Object.values(row));
  }
}

type Row = [table: string, values: Record<string, Parameter>];

function rowsOf(item: Item): Row[] {
  switch (item.kind) {
    case "conversation": {
      const { id, revision = null, dueAt = null, expiresAt } = item;
      const state = revision === null ? null : encode(item.state);
      return [
        ["conversations", { id, revision, due_at: dueAt, expires_at: expiresAt, state }],
        ...item.inbox.map((event): Row => ["inbox", { conversation: id, event: encode(event) }]),
      ];
    }
    case "journal":
      return item.entries.map((entry) => ["journals", { journal: item.id, ...entryColumns(entry) }]);
    case "card":
      return [["cards", entryColumns(item.entry)]];
    case "audit": {
      const { shard, writtenAt, expiresAt, record } = item;
      return [["audit", { shard, written_at: writtenAt, expires_at: expiresAt, record: encode(record) }]];
    }
    case "mark":
      return [["marks", { mark: item.mark, expires_at: item.expiresAt }]];
    case "counter":
      return [["counters", { key: encode(item.key), points: item.total, expire: item.expiresAt }]];
    case "bookmark":
      return [["bookmarks", { platform: item.platform, key: encode(item.key), value: encode(item.value) }]];
    case "shelved": {
      const { shelf, name, value } = item;
      return [["shelves", { shelf, name: encode(name), version: randomUUID(), value: encode(value) }]];
    }
  }
}

function entryColumns(entry: JournalEntry): Row[1] {
  return { id: encode(entry.id), expires_at: wholeMs(entry.expiresAt), entry: encode(entry) };
}
