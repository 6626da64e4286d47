import Libsql from "libsql";
import { anyOf, phrasesOf, TOKENIZER, termsOf } from "../knowledge/search/terms.js";
import type { Json } from "../ports/json.js";
import type { ToolSpec } from "../ports/model.js";

const CASE_CHANGE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;

/**
 * Finds tools by the words of a request. It is synchronous and in memory, so it cannot use the store's
 * `Database`; it keeps to the same rules: only `all` and `run`, with an array of text and numbers.
 */
export class ToolIndex {
  readonly #connection = new Libsql(":memory:");
  readonly #names: string[];
  readonly #find: Libsql.Statement<[string[]]>;

  constructor(specs: ToolSpec[]) {
    this.#names = specs.map(({ name }) => name);
    this.#connection.exec(
      `CREATE VIRTUAL TABLE tools USING fts5(name, description, parameters, content = '', tokenize = '${TOKENIZER}')`,
    );
    const rows = specs.map(({ name, description, parameters }) =>
      [name, description, wordsOfSchema(parameters).join(" ")].map((text) => termsOf(spelledOut(text))),
    );
    this.#connection
      .prepare(
        `INSERT INTO tools (rowid, name, description, parameters)
         SELECT key, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)`,
      )
      .run([JSON.stringify(rows)]);
    // A name says most about what a tool is for, and its parameters least.
    this.#find = this.#connection.prepare<[string[]]>(
      "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 3, 2, 1), rowid",
    );
  }

  /** The names of all tools that share a word with the query, best first. An exact name leads. */
  search(query: string): string[] {
    if (!this.#connection.open) throw new Error("The tool index is closed.");
    const phrases = phrasesOf(spelledOut(query));
    const rows = phrases.length > 0 ? (this.#find.all([anyOf(phrases)]) as { rowid: number }[]) : [];
    const named = this.#names.filter((name) => name === query.trim());
    return [...new Set([...named, ...rows.flatMap(({ rowid }) => this.#names[rowid] ?? [])])];
  }

  close(): void {
    if (this.#connection.open) this.#connection.close();
  }
}

/** Splits identifiers into words. One in mixed case also stays whole, so that "github" finds GitHub. */
function spelledOut(text: string): string {
  return text.replaceAll("_", " ").replace(/[\p{L}\p{N}]+/gu, (word) => {
    const split = word.replace(CASE_CHANGE, " ");
    return split === word ? word : `${split} ${word}`;
  });
}

/** The names, descriptions and allowed values in a JSON Schema, at any depth. */
function wordsOfSchema(schema: Json): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  return Object.entries(schema).flatMap(([keyword, value]) => {
    if (keyword === "properties" && typeof value === "object" && value !== null) {
      return Object.entries(value).flatMap(([name, property]) => [name, ...wordsOfSchema(property)]);
    }
    if (!["description", "enum", "const"].includes(keyword)) return wordsOfSchema(value);
    return [value].flat().filter((word) => typeof word === "string");
  });
}
