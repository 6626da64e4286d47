import { conversationIdOf } from "../agent/ids.js";
import type { Blobs } from "../ports/blobs.js";
import { QuotingError } from "../ports/errors.js";
import type { Knowledge } from "../ports/knowledge.js";
import type { Settings } from "../ports/settings.js";
import type { Rows, Tables } from "../ports/tables.js";
import type { Scope } from "../ports/tools.js";
import { clip } from "../util/text.js";
import { describeTable, headingOf } from "./describe.js";
import { DocumentTables } from "./documents.js";
import { byName, plainNameOf } from "./kept.js";
import { inSql } from "./names.js";
import { outlineOf } from "./packing.js";
import { apart, type JobOptions } from "./process/apart.js";
import type { Limits } from "./process/jobs.js";
import { wordsOf } from "./query/statement.js";
import { TABLE_LIMITS } from "./table.js";
import type { FileFormat } from "./write.js";

type Reader = Scope & { blobs: Blobs };

interface Source {
  name: string;
  bytes: Uint8Array;
  outside?: string[];
}

const MOST_DESCRIBED = 5;

/** Finds the tables that a query names, and gives it only those. */
export class TableQueries implements Tables {
  readonly #documents: DocumentTables;

  constructor(
    knowledge: Knowledge,
    settings: Settings,
    private readonly limits?: Partial<Limits>,
  ) {
    this.#documents = new DocumentTables(knowledge, settings);
  }

  hasAny({ workingSet, place }: Scope): boolean {
    return !!workingSet.tables?.length || this.#documents.list(place).length > 0;
  }

  async query(
    sql: string,
    scope: Reader,
    { mostRows, signal }: { mostRows: number; signal: AbortSignal },
  ): Promise<Required<Rows>> {
    const options = this.#options(scope, signal);
    const tables = await this.#named(wordsOf(sql), scope, options);
    const outcome = await apart("query", { sql, tables, mostRows }, options);
    if ("mistake" in outcome) throw await this.#explain(outcome.mistake, tables, scope, options);
    return { ...outcome, outside: outsideOf(tables) };
  }

  /** The whole result, or a refusal: a file is never cut short. */
  async toFile(
    sql: string,
    format: FileFormat,
    scope: Reader,
    signal: AbortSignal,
  ): Promise<Pick<Required<Rows>, "doubts" | "outside"> & { bytes: Uint8Array; rowCount: number }> {
    const options = this.#options(scope, signal);
    const tables = await this.#named(wordsOf(sql), scope, options);
    const outcome = await apart(
      "queryToFile",
      { sql, tables, format, mostRows: TABLE_LIMITS.fileRows },
      options,
    );
    if ("mistake" in outcome) throw await this.#explain(outcome.mistake, tables, scope, options);
    return { ...outcome, outside: outsideOf(tables) };
  }

  /** Those of these documents that are tables. One that cannot be read as such is passed over. */
  async describeDocuments(
    files: string[],
    scope: Scope,
    tokens: number,
    signal: AbortSignal,
  ): Promise<string[]> {
    const taken = byName(scope.workingSet.tables);
    const documents = this.#documents.list(scope.place).filter(({ file }) => files.includes(file));
    const described = documents.slice(0, MOST_DESCRIBED).map(async (document) => {
      const tables = await this.#documents
        .read(document, scope.place, this.#options(scope, signal))
        .catch(() => []);
      return tables
        .filter(({ name }) => !taken.has(name))
        .map(
          ({ name, outline }) =>
            `${document.file} can be queried. ${describeTable(name, outline, tokens / documents.length / tables.length)}`,
        );
    });
    return (await Promise.all(described)).flat();
  }

  #options({ place }: Scope, signal: AbortSignal): JobOptions {
    return { owner: conversationIdOf(place), signal, limits: this.limits };
  }

  /** The conversation's own come before documents of the same name. */
  async #named(
    words: Set<string>,
    { workingSet, place, blobs }: Reader,
    options: JobOptions,
  ): Promise<Source[]> {
    const own = byName(workingSet.tables);
    const sources: Source[] = [];
    for (const [name, { blob, outside }] of own) {
      if (words.has(name)) sources.push({ name, outside, bytes: await blobs.get(blob) });
    }
    const left = new Set([...words].filter((word) => !own.has(word)));
    for (const document of this.#documents.list(place)) {
      const mayBeSheet =
        /\.xls.$/i.test(document.file) && [...left].some((word) => word.startsWith(`${document.name}_`));
      if (!left.has(document.name) && !mayBeSheet) continue;
      for (const { name, bytes } of await this.#documents.read(document, place, options)) {
        if (left.delete(name)) sources.push({ name, bytes, outside: document.outside });
      }
    }
    return sources;
  }

  /** Gives the columns of the tables that it named, or else of the latest few, and the names of the rest. */
  async #explain(mistake: string, named: Source[], scope: Reader, options: JobOptions): Promise<Error> {
    const { workingSet, place } = scope;
    const latest = byName(workingSet.tables);
    const own = (workingSet.tables ?? [])
      .toReversed()
      .map((table) => (latest.get(plainNameOf(table)) === table ? plainNameOf(table) : table.id));
    const documents = this.#documents.list(place);
    const isLost = named.length === 0 || mistake.includes("no such table");
    const shown = isLost
      ? await this.#named(new Set(own.slice(0, MOST_DESCRIBED)), scope, options).catch(() => [])
      : named;
    const opened = new Set<string>();
    for (const document of isLost ? documents.slice(0, MOST_DESCRIBED) : []) {
      const tables = await this.#documents.read(document, place, options).catch(() => []);
      shown.push(
        ...tables
          .filter(({ name }) => !own.includes(name))
          .map((table) => ({ ...table, outside: document.outside })),
      );
      opened.add(document.name);
    }
    const others = [...own, ...documents.map(({ name }) => name)].filter(
      (name) => !opened.has(name) && !shown.some((table) => table.name === name),
    );
    const lines = [
      `${clip(mistake, 300)}.`,
      ...shown.map(({ name, bytes }) => headingOf(name, outlineOf(bytes))),
      ...(others.length > 0 ? [clip(`Other tables: ${others.map(inSql).join(", ")}.`, 2000)] : []),
    ];
    return new QuotingError(lines.join("\n"), outsideOf([...shown, ...(workingSet.tables ?? [])]));
  }
}

const outsideOf = (tables: Pick<Source, "outside">[]): string[] => [
  ...new Set(tables.flatMap(({ outside = [] }) => outside)),
];
