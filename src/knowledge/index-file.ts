import { mkdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../ports/errors.js";
import { Database, type Sql } from "../store/sqlite/database.js";
import { pause } from "../util/async.js";
import { copyOlderVectors, deleteOlderIndexes } from "./older-indexes.js";
import { TOKENIZER } from "./search/terms.js";
import { DamagedIndex } from "./thread.js";

/**
 * Raise this whenever the tables, the readers, chunks or terms change. It is part of the file's name, so
 * that two versions of Errand never write to one file.
 */
const INDEX_VERSION = 4;

const MAX_BUSY_MS = 120_000;
const BUSY = /database is locked/;
const DAMAGED =
  /malformed|not a database|corrupt|no such (table|column)|file format|vtable constructor|fts5:/i;

const TABLES = `
-- A file on the server has an empty version. Any other row is that version of an entry on some shelf.
CREATE TABLE IF NOT EXISTS documents (
  id INTEGER PRIMARY KEY, path TEXT NOT NULL, version TEXT NOT NULL, scope TEXT NOT NULL,
  stamp TEXT NOT NULL, hash TEXT NOT NULL, seen_at INTEGER NOT NULL,
  title TEXT, url TEXT, problem TEXT,
  -- For an entry that removes a file: the hash of what was removed.
  hides TEXT,
  UNIQUE (path, version)
);
CREATE INDEX IF NOT EXISTS documents_by_version ON documents (version) WHERE version != '';
CREATE TABLE IF NOT EXISTS chunks (
  id INTEGER PRIMARY KEY, document INTEGER NOT NULL, hash TEXT NOT NULL,
  headings TEXT NOT NULL, page INTEGER, text TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS chunks_by_document ON chunks (document);
CREATE INDEX IF NOT EXISTS chunks_by_hash ON chunks (hash);
-- A row has its chunk's id, here and in the tables of stems, which are made as languages turn up.
CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(context, body, tokenize = '${TOKENIZER}');
CREATE TABLE IF NOT EXISTS vectors (
  hash TEXT NOT NULL, model TEXT NOT NULL, unused_since INTEGER, vector BLOB NOT NULL,
  UNIQUE (hash, model)
);`;

/**
 * The index, which any number of threads and processes share. It is only derived: when it proves
 * damaged it is deleted, and everyone who finds it gone moves to a new, empty one.
 */
export class IndexFile {
  readonly #directory: string;
  readonly #file: string;
  #open: { database: Database; inode: bigint | undefined; ready: Promise<void> } | undefined;
  #isClosed = false;

  constructor(folder: string) {
    this.#directory = join(folder, "data", "knowledge");
    this.#file = join(this.#directory, `index-${INDEX_VERSION}.db`);
  }

  read<Result>(work: (sql: Sql) => Result): Promise<Result> {
    return this.#use((database) => database.read(work));
  }

  write<Result>(work: (sql: Sql) => Result): Promise<Result> {
    return this.#use((database) => database.write(work));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#open?.database.close();
  }

  async #use<Result>(work: (database: Database) => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + MAX_BUSY_MS;
    for (;;) {
      if (this.#isClosed) throw new Error("The index is closed.");
      const inode = this.#inode();
      try {
        return await work(await this.#connect(inode));
      } catch (error) {
        const message = messageOf(error);
        if (BUSY.test(message) && Date.now() < deadline) await pause(50);
        else if (!DAMAGED.test(message)) throw error;
        else {
          // Unless someone else has replaced it already.
          if (this.#inode() === inode) this.#delete();
          throw new DamagedIndex(message);
        }
      }
    }
  }

  async #connect(inode: bigint | undefined): Promise<Database> {
    if (!this.#open || this.#open.inode !== inode) {
      void this.#open?.database.close();
      this.#open = undefined;
      // The folder holds the text of restricted documents.
      mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
      const database = Database.open(this.#file);
      this.#open = { database, inode: this.#inode(), ready: setUp(database, this.#directory) };
    }
    const open = this.#open;
    await open.ready.catch((error) => {
      void open.database.close();
      if (this.#open === open) this.#open = undefined;
      throw error;
    });
    return open.database;
  }

  #inode(): bigint | undefined {
    return statSync(this.#file, { bigint: true, throwIfNoEntry: false })?.ino;
  }

  /** The database last, so that a new one never meets the old one's journal. */
  #delete(): void {
    for (const suffix of ["-wal", "-shm", ""]) rmSync(this.#file + suffix, { force: true });
  }
}

/** Each step can be repeated, since others may be at it too, and a crash may come before the last. */
async function setUp(database: Database, directory: string): Promise<void> {
  const [row] = await database.read((sql) => sql.all<{ user_version: number }>("PRAGMA user_version"));
  if (row?.user_version === INDEX_VERSION) return;
  await database.write((sql) => sql.script(TABLES));
  await copyOlderVectors(directory, database);
  deleteOlderIndexes(directory, INDEX_VERSION);
  await database.write((sql) => sql.script(`PRAGMA user_version = ${INDEX_VERSION}`));
}
