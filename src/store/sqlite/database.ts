import { setImmediate as nextTurn } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import Libsql from "libsql";
import { StoreFullError } from "../../ports/store.js";

const BUSY_TIMEOUT_MS = 1500;

/** libsql aborts the process on a boolean or a lone Buffer, so neither can be bound. */
export type Parameter = string | number | null;

export interface Sql {
  all<Row>(statement: string, ...parameters: Parameter[]): Row[];
  run(statement: string, ...parameters: Parameter[]): void;
  script(statements: string): void;
}

/**
 * The only way to libsql, which is unsafe to use directly. Every use is a transaction that begins
 * on a later turn of the event loop, because libsql frees its native memory only between turns.
 */
export class Database {
  readonly #connection: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement<[Parameter[]]>>();

  readonly #sql: Sql = {
    // Never `.get()`: once it has thrown, the statement keeps its old parameters.
    all: <Row>(statement: string, ...parameters: Parameter[]) =>
      this.#prepare(statement).all(checked(parameters)) as Row[],
    run: (statement, ...parameters) => void this.#prepare(statement).run(checked(parameters)),
    script: (statements) => void this.#connection.exec(statements),
  };

  private constructor(location: string, pragmas: string) {
    this.#connection = new Libsql(location, { timeout: BUSY_TIMEOUT_MS });
    try {
      this.#connection.exec(pragmas);
    } catch (error) {
      this.#connection.close();
      throw error;
    }
  }

  /** Each commit is synced: a write may start only once its attempt would survive a power cut. */
  static open(file: string): Database {
    return new Database(file, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  }

  /** libsql ignores its own `readonly` option. */
  static openReadOnly(file: string): Database {
    return new Database(`${pathToFileURL(file)}?mode=ro`, "PRAGMA query_only = ON");
  }

  /** Takes a lock that dies with the process, and returns its release; undefined if it is held. */
  static lock(file: string): (() => void) | undefined {
    // Prepares no statement: one would keep the connection, and so the lock, alive past `close`.
    const connection = new Libsql(file, { timeout: 0 });
    try {
      connection.exec("PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT");
      return () => void connection.close();
    } catch (error) {
      connection.close();
      if (error instanceof Libsql.SqliteError && error.code === "SQLITE_BUSY") return undefined;
      throw error;
    }
  }

  read<Result>(work: (sql: Sql) => Result): Promise<Result> {
    return this.#transaction("BEGIN", work);
  }

  /** Locks first: a statement that meets SQLITE_BUSY leaves all later writes silently uncommitted. */
  write<Result>(work: (sql: Sql) => Result): Promise<Result> {
    return this.#transaction("BEGIN IMMEDIATE", work);
  }

  /** One read that spans turns, and sees nothing that is committed meanwhile. Nothing else may run beside it. */
  async *snapshot<Item>(read: (sql: Sql) => Iterable<Item>): AsyncGenerator<Item> {
    this.#connection.exec("BEGIN");
    try {
      for (const item of read(this.#sql)) {
        yield item;
        await nextTurn();
        if (!this.#connection.open) throw new Error("The SQLite store is closed.");
      }
    } finally {
      if (this.#connection.open && this.#connection.inTransaction) this.#connection.exec("ROLLBACK");
    }
  }

  /** Transactions that were asked for earlier still run. */
  async close(): Promise<void> {
    await nextTurn();
    this.#statements.clear();
    if (this.#connection.open) this.#connection.close();
  }

  async #transaction<Result>(begin: string, work: (sql: Sql) => Result): Promise<Result> {
    await nextTurn();
    // A closed connection aborts the process when it is used.
    if (!this.#connection.open) throw new Error("The SQLite store is closed.");
    try {
      this.#connection.exec(begin);
      const result = work(this.#sql);
      this.#connection.exec("COMMIT");
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back already.
      if (this.#connection.inTransaction) this.#connection.exec("ROLLBACK");
      if (!(error instanceof Libsql.SqliteError && error.code === "SQLITE_FULL")) throw error;
      throw new StoreFullError("The disk that holds Errand's data/ folder is full. Free space on it.");
    }
  }

  #prepare(text: string): Libsql.Statement<[Parameter[]]> {
    const statement = this.#statements.get(text) ?? this.#connection.prepare<[Parameter[]]>(text);
    this.#statements.set(text, statement);
    return statement;
  }
}

function checked(parameters: Parameter[]): Parameter[] {
  for (const parameter of parameters) {
    const safe =
      typeof parameter === "string"
        ? !parameter.includes("\0")
        : parameter === null || Number.isFinite(parameter);
    if (!safe) throw new TypeError("SQLite takes only null, finite numbers and text without NUL.");
  }
  return parameters;
}
