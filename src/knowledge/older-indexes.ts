import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Database } from "../store/sqlite/database.js";
import { select } from "./select.js";

/** The older indexes whose vectors have today's form and hashes. */
const WITH_SAME_VECTORS = ["index-3.db", "index-2.db"];
const PAGE =
  "SELECT rowid AS id, hash, model, hex(vector) AS hex FROM vectors WHERE rowid > ? ORDER BY rowid LIMIT 1000";

type Row = { id: number; hash: string; model: string; hex: string };

/** The rest of an index is quickly built again, but vectors cost hours or money. */
export async function copyOlderVectors(directory: string, database: Database): Promise<void> {
  for await (const rows of olderVectors(directory)) {
    await database.write((sql) => {
      for (const { hash, model, hex } of rows) {
        sql.run("INSERT OR IGNORE INTO vectors VALUES (?, ?, NULL, unhex(?))", hash, model, hex);
      }
    });
  }
}

export function deleteOlderIndexes(directory: string, version: number): void {
  for (const name of readdirSync(directory)) {
    if (Number(/^index-(\d+)\.db/.exec(name)?.[1]) < version) rmSync(join(directory, name), { force: true });
  }
}

async function* olderVectors(directory: string): AsyncGenerator<Row[]> {
  for (const name of WITH_SAME_VECTORS) yield* vectorsIn(join(directory, name));
}

async function* vectorsIn(file: string): AsyncGenerator<Row[]> {
  if (!existsSync(file)) return;
  let older: Database | undefined;
  try {
    older = Database.openReadOnly(file);
    for (let after = 0; ; ) {
      const rows: Row[] = await older.read((sql) => select(sql, ["id", "hash", "model", "hex"], PAGE, after));
      const last = rows.at(-1);
      if (!last) return;
      yield rows;
      after = last.id;
    }
  } catch {
    // It is damaged, or another process has copied and deleted it. Whatever is missing is embedded again.
  } finally {
    await older?.close();
  }
}
