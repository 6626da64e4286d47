import { LRUCache } from "lru-cache";
import { isAllowedIn } from "../agent/access/rules.js";
import type { Place } from "../ports/events.js";
import type { Knowledge } from "../ports/knowledge.js";
import type { Settings } from "../ports/settings.js";
import { SEARCH_KNOWLEDGE } from "../ports/tools.js";
import { type NamedTable, tablesOf } from "./files.js";
import { nameOfFile, tableName, uniqueNames } from "./names.js";
import type { JobOptions } from "./process/apart.js";

interface TableDocument {
  file: string;
  version: string;
  /** Its table's, or what its sheets' names begin with. */
  name: string;
  outside?: string[];
}

/** The tables in `knowledge/`. Each is read when it is first needed, and kept in memory while it is in use. */
export class DocumentTables {
  readonly #cache = new LRUCache<string, NamedTable[]>({
    max: 200,
    maxSize: 64_000_000,
    sizeCalculation: (tables) => tables.reduce((size, { bytes }) => size + bytes.length, 1),
  });

  constructor(
    private readonly knowledge: Knowledge,
    private readonly settings: Settings,
  ) {}

  /** Only those that a search from there could find. Files that share a name go by their paths. */
  list(place: Place): TableDocument[] {
    const { enabled, trusted } = this.settings.tools.get(SEARCH_KNOWLEDGE) ?? {};
    const files = this.knowledge.tableFiles?.(place) ?? [];
    if (files.length === 0 || enabled === false || !isAllowedIn(this.settings, place, SEARCH_KNOWLEDGE))
      return [];
    const names = files.map(({ file }) => nameOfFile(file));
    const shared = new Set(names.filter((name, at) => names.indexOf(name) !== at));
    const unique = uniqueNames();
    return files.map(({ file, version }) => ({
      file,
      version,
      name: unique(shared.has(nameOfFile(file)) ? tableName(file.replace(/\.\w+$/, "")) : nameOfFile(file)),
      outside: trusted === false ? [`the document ${file}`] : undefined,
    }));
  }

  async read(
    { file, version, name }: TableDocument,
    place: Place,
    options: JobOptions,
  ): Promise<NamedTable[]> {
    const key = JSON.stringify([file, version, name]);
    const cached = this.#cache.get(key);
    if (cached) return cached;
    const bytes = await this.knowledge.readFile?.(file, place);
    const tables = bytes ? await tablesOf({ name: file, bytes }, name, options) : [];
    this.#cache.set(key, tables);
    return tables;
  }
}
