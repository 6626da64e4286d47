import { type JournalEntry, MAX_BOOKMARKS, type Store } from "../../ports/store.js";
import { decode, encode } from "../encoding.js";
import { PAGE_SIZE } from "../limits.js";
import { searchAudit } from "./audit.js";
import { append, claimDue, commit, load } from "./conversations.js";
import { count } from "./counters.js";
import type { Database, Sql } from "./database.js";
import { createJournalReader, replaceEntries } from "./journals.js";
import { createShelf } from "./shelves.js";

export function createStore(database: Database): Store {
  return {
    append: (request) => database.write((sql) => append(sql, request)),
    load: (conversationId) => database.read((sql) => load(sql, conversationId)),
    commit: (request) => database.write((sql) => commit(sql, request)),
    claimDue: (now, retryAt) => database.write((sql) => claimDue(sql, now, retryAt)),
    readJournal: createJournalReader(database),
    replaceEntries: (journal, ids, entry) =>
      database.write((sql) => replaceEntries(sql, journal, ids, entry)),
    waitingCards: () => waitingCards(database),
    countWaitingCards: () => database.read(countWaitingCards),
    readAudit: (options) => readAudit(database, options),
    searchAudit: (search) => searchAudit(database, search),
    count: (key, amount, windowMs) => database.write((sql) => count(sql, key, amount, windowMs)),
    countAll: (counters, amount) =>
      amount === 0
        ? database.read((sql) => totalsOf(sql, counters))
        : database.write((sql) =>
            counters.map(({ key, windowMs }) => count(sql, key, amount, windowMs).total),
          ),
    setBookmark: (platform, key, value) => database.write((sql) => setBookmark(sql, platform, key, value)),
    bookmarks: (platform) => database.read((sql) => bookmarks(sql, platform)),
    shelf: (name) => createShelf(database, name),
    checkWritable: () => database.write(tryWrite),
  };
}

/** Larger than an event, since a small row still fits into a half-empty page of a full file. */
function tryWrite(sql: Sql): void {
  sql.run("INSERT INTO shelves (shelf, name, version, value) VALUES ('probe', '', '', zeroblob(65536))");
  sql.run("DELETE FROM shelves WHERE shelf = 'probe'");
}

function waitingCards(database: Database): AsyncIterable<JournalEntry> {
  return paged(database, "", (sql, after) =>
    sql.all(
      "SELECT id AS cursor, entry AS value FROM cards WHERE id > ? AND +expires_at > ? ORDER BY id LIMIT ?",
      after,
      Date.now(),
      PAGE_SIZE,
    ),
  );
}

function totalsOf(sql: Sql, counters: { key: string }[]): number[] {
  return sql
    .all<{ total: number }>(
      `SELECT coalesce(points, 0) AS total FROM json_each(?) AS wanted
       LEFT JOIN counters ON counters.key = wanted.value AND expire > ? ORDER BY wanted.key`,
      encode(counters.map(({ key }) => encode(key))),
      Date.now(),
    )
    .map(({ total }) => total);
}

function countWaitingCards(sql: Sql): number {
  const statement = "SELECT count(*) AS count FROM cards WHERE expires_at > ?";
  return sql.all<{ count: number }>(statement, Date.now())[0]?.count ?? 0;
}

async function* readAudit(
  database: Database,
  options: { since?: number; channelId?: string },
): AsyncIterable<unknown> {
  for await (const { record } of searchAudit(database, options)) yield record;
}

/** No transaction stays open between pages, so a slow reader holds nothing up. */
async function* paged<Cursor, Value>(
  database: Database,
  start: Cursor,
  readPage: (sql: Sql, cursor: Cursor) => { cursor: Cursor; value: string }[],
): AsyncIterable<Value> {
  let cursor = start;
  for (;;) {
    const rows = await database.read((sql) => readPage(sql, cursor));
    for (const row of rows) {
      cursor = row.cursor;
      yield decode<Value>(row.value);
    }
    if (rows.length < PAGE_SIZE) return;
  }
}

function setBookmark(sql: Sql, platform: string, key: string, value: string): void {
  const statement = "REPLACE INTO bookmarks (platform, key, value) VALUES (?, ?, ?)";
  sql.run(statement, platform, encode(key), encode(value));
  sql.run(
    `DELETE FROM bookmarks WHERE position IN
       (SELECT position FROM bookmarks WHERE platform = ? ORDER BY position DESC LIMIT -1 OFFSET ?)`,
    platform,
    MAX_BOOKMARKS,
  );
}

function bookmarks(sql: Sql, platform: string): Map<string, string> {
  const statement = "SELECT key, value FROM bookmarks WHERE platform = ?";
  const rows = sql.all<{ key: string; value: string }>(statement, platform);
  return new Map(rows.map(({ key, value }) => [decode<string>(key), decode<string>(value)]));
}
