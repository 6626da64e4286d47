import { FORMAT_VERSION } from "../../ports/store.js";
import type { Database, Sql } from "./database.js";

const PURGE_BATCH = 500;

const TABLES = `
  CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    revision TEXT,
    due_at INTEGER,
    expires_at INTEGER NOT NULL,
    state TEXT
  );
  CREATE INDEX conversations_by_due ON conversations (due_at) WHERE due_at IS NOT NULL;
  CREATE INDEX conversations_by_expiry ON conversations (expires_at);

  CREATE TABLE inbox (position INTEGER PRIMARY KEY, conversation TEXT NOT NULL, event TEXT NOT NULL);
  CREATE INDEX inbox_by_conversation ON inbox (conversation);
  CREATE TRIGGER delete_inbox AFTER DELETE ON conversations
    BEGIN DELETE FROM inbox WHERE conversation = OLD.id; END;

  CREATE TABLE marks (mark TEXT PRIMARY KEY, expires_at INTEGER NOT NULL);
  CREATE INDEX marks_by_expiry ON marks (expires_at);

  CREATE TABLE journals (
    position INTEGER PRIMARY KEY,
    journal TEXT NOT NULL,
    id TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (journal, id)
  );
  CREATE INDEX journals_in_order ON journals (journal, position, expires_at);
  CREATE INDEX journals_by_expiry ON journals (expires_at);

  CREATE TABLE cards (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, entry TEXT NOT NULL);
  CREATE INDEX cards_by_expiry ON cards (expires_at);

  CREATE TABLE audit (
    position INTEGER PRIMARY KEY,
    shard INTEGER NOT NULL,
    written_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    record TEXT NOT NULL
  );
  CREATE INDEX audit_by_age ON audit (written_at);
  CREATE INDEX audit_by_expiry ON audit (expires_at);

  CREATE TABLE bookmarks (
    position INTEGER PRIMARY KEY,
    platform TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (platform, key)
  );
  CREATE INDEX bookmarks_in_order ON bookmarks (platform);

  -- The value comes last, so that listing versions never reads through it.
  CREATE TABLE shelves (
    shelf TEXT NOT NULL,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (shelf, name)
  );

  CREATE TABLE counters (key TEXT PRIMARY KEY, points INTEGER NOT NULL DEFAULT 0, expire INTEGER);
  CREATE INDEX counters_by_expiry ON counters (expire);
`;

const EXPIRY_COLUMNS = {
  conversations: "expires_at",
  marks: "expires_at",
  journals: "expires_at",
  cards: "expires_at",
  audit: "expires_at",
  counters: "expire",
};

/** Zero for a new file. */
export function formatVersion(sql: Sql): number {
  return sql.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
}

export function createTables(sql: Sql): void {
  sql.script(`${TABLES} PRAGMA user_version = ${FORMAT_VERSION};`);
}

/** Reads skip expired rows; this frees them, in batches so that other work can run between. */
export async function purgeExpired(database: Database): Promise<void> {
  for (const [table, column] of Object.entries(EXPIRY_COLUMNS)) {
    const statement = `DELETE FROM ${table} WHERE rowid IN
      (SELECT rowid FROM ${table} WHERE ${column} <= ? LIMIT ${PURGE_BATCH}) RETURNING 1`;
    let deleted: unknown[];
    do {
      deleted = await database.write((sql) => sql.all(statement, Date.now()));
    } while (deleted.length === PURGE_BATCH);
  }
}
