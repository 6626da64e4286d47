import { type JournalChange, type JournalEntry, MAX_JOURNAL_ENTRIES } from "../../ports/store.js";
import { decode, encode, wholeMs } from "../encoding.js";
import type { Sql } from "./database.js";

export function readJournal(sql: Sql, journal: string): JournalEntry[] {
  return sql
    .all<{ entry: string }>(
      "SELECT entry FROM journals WHERE journal = ? AND expires_at > ? ORDER BY position",
      journal,
      Date.now(),
    )
    .map((row) => decode<JournalEntry>(row.entry));
}

export function changeJournal(sql: Sql, change: JournalChange): void {
  const { journal } = change;
  dropExpired(sql, journal);
  if (change.type === "clear") {
    sql.run("DELETE FROM journals WHERE journal = ?", journal);
  } else if (change.type === "remove") {
    remove(sql, journal, change.ids);
  } else {
    insert(sql, journal, change.entry, null);
    sql.run(
      `DELETE FROM journals WHERE position IN
         (SELECT position FROM journals WHERE journal = ? ORDER BY position DESC LIMIT -1 OFFSET ?)`,
      journal,
      MAX_JOURNAL_ENTRIES,
    );
  }
}

export function replaceEntries(sql: Sql, journal: string, ids: string[], entry: JournalEntry): boolean {
  dropExpired(sql, journal);
  const positions = ids.map((id) => positionOf(sql, journal, id));
  const [first] = positions;
  if (first === undefined || positions.includes(undefined)) return false;
  remove(sql, journal, [...ids, entry.id]);
  insert(sql, journal, entry, first);
  return true;
}

function positionOf(sql: Sql, journal: string, id: string): number | undefined {
  const statement = "SELECT position FROM journals WHERE journal = ? AND id = ?";
  return sql.all<{ position: number }>(statement, journal, encode(id))[0]?.position;
}

/** With no position, the entry goes last. */
function insert(sql: Sql, journal: string, entry: JournalEntry, position: number | null): void {
  if (entry.expiresAt <= Date.now()) return;
  sql.run(
    "INSERT OR IGNORE INTO journals (position, journal, id, expires_at, entry) VALUES (?, ?, ?, ?, ?)",
    position,
    journal,
    encode(entry.id),
    wholeMs(entry.expiresAt),
    encode(entry),
  );
}

function remove(sql: Sql, journal: string, ids: string[]): void {
  for (const id of ids) sql.run("DELETE FROM journals WHERE journal = ? AND id = ?", journal, encode(id));
}

function dropExpired(sql: Sql, journal: string): void {
  sql.run("DELETE FROM journals WHERE journal = ? AND expires_at <= ?", journal, Date.now());
}
