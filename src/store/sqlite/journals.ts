import { type JournalChange, type JournalEntry, MAX_JOURNAL_ENTRIES, type Store } from "../../ports/store.js";
import { decode, encode, wholeMs } from "../encoding.js";
import type { Database, Sql } from "./database.js";

/** Reads that are asked for together share one query. */
export function createJournalReader(database: Database): Store["readJournal"] {
  let gathering: { journals: string[]; entries: Promise<JournalEntry[][]> } | undefined;

  function open(): NonNullable<typeof gathering> {
    const journals: string[] = [];
    // Closed at once, so that a read which follows a write cannot join one that went before it.
    queueMicrotask(() => (gathering = undefined));
    return { journals, entries: database.read((sql) => readJournals(sql, journals)) };
  }

  return async (journal) => {
    gathering ??= open();
    const { journals, entries } = gathering;
    const index = journals.push(journal) - 1;
    return (await entries)[index] ?? [];
  };
}

function readJournals(sql: Sql, journals: string[]): JournalEntry[][] {
  const found = journals.map((): JournalEntry[] => []);
  const rows = sql.all<{ place: number; entry: string }>(
    `SELECT wanted.key AS place, entry FROM json_each(?) AS wanted
     CROSS JOIN journals ON journal = wanted.value AND +expires_at > ? ORDER BY position`,
    encode(journals),
    Date.now(),
  );
  for (const { place, entry } of rows) found[place]?.push(decode(entry));
  return found;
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
