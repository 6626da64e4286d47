import { randomUUID } from "node:crypto";
import type { Shelf } from "../../ports/store.js";
import { decode, encode } from "../encoding.js";
import type { Database } from "./database.js";

export function createShelf(database: Database, shelf: string): Shelf {
  return {
    put: (name, value) =>
      database.write((sql) => {
        const statement = "REPLACE INTO shelves (shelf, name, version, value) VALUES (?, ?, ?, ?)";
        sql.run(statement, shelf, encode(name), randomUUID(), encode(value));
      }),
    get: (name) =>
      database.read((sql) => {
        const statement = "SELECT value FROM shelves WHERE shelf = ? AND name = ?";
        const [row] = sql.all<{ value: string }>(statement, shelf, encode(name));
        return row && decode(row.value);
      }),
    remove: (name) =>
      database.write((sql) =>
        sql.run("DELETE FROM shelves WHERE shelf = ? AND name = ?", shelf, encode(name)),
      ),
    list: () =>
      database.read((sql) => {
        const statement = "SELECT name, version FROM shelves WHERE shelf = ?";
        const rows = sql.all<{ name: string; version: string }>(statement, shelf);
        return new Map(rows.map(({ name, version }) => [decode<string>(name), version]));
      }),
  };
}
