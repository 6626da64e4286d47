import { join } from "node:path";
import { modelKeyOf } from "../agent/models/choice.js";
import type { Environment } from "../config/environment.js";
import { messageOf, RefusedError } from "../ports/errors.js";
import type { Place } from "../ports/events.js";
import type { Knowledge, Passage } from "../ports/knowledge.js";
import type { Log } from "../ports/log.js";
import { DEFAULT_MODEL, type Settings } from "../ports/settings.js";
import type { Shelf } from "../ports/store.js";
import { pause, within } from "../util/async.js";
import { Embeddings } from "./embeddings.js";
import type { Pass } from "./files.js";
import type { Indexer, Progress, ShelfEntry } from "./indexer.js";
import type { TableFile } from "./queries.js";
import { hasEntries, type Problem } from "./scan.js";
import { phrasesOf } from "./search/terms.js";
import type { Searcher } from "./searcher.js";
import { DamagedIndex, Thread } from "./thread.js";
import { pollInterval, serially } from "./timing.js";
import { Uploads } from "./uploads.js";
import type { View } from "./view.js";
import { closedFolders, foldersOfOwnModels, isOpen } from "./visibility.js";

export type { Progress };

/** After this long, a search answers from what has been indexed so far. */
const CATCH_UP_MS = 3000;

export interface KnowledgeOptions {
  /** The bot folder. */
  folder: string;
  settings: Settings;
  log: Log;
  /** Where documents from chat are kept. */
  shelf?: Shelf;
  embeddings?: Environment["embeddings"];
  onProgress?: (progress: Progress) => void;
}

export interface Summary {
  documents: number;
  problems: Problem[];
}

export interface KnowledgeIndex extends Knowledge {
  /** Resolves once every change made before the call can be found. Rejects if the index cannot be kept. */
  indexed(): Promise<Summary>;
  close(): Promise<void>;
}

/** Returns at once, and keeps the index up to date until it is closed. */
export function openKnowledge(options: KnowledgeOptions): KnowledgeIndex {
  return new Library(options);
}

/** Decides when work is done. The work itself is in two threads, which start only when there is some. */
class Library implements KnowledgeIndex {
  readonly #closed = new AbortController();
  readonly #indexer: Thread<Indexer, Progress>;
  readonly #searcher: Thread<Searcher>;
  readonly #uploads: Uploads;
  readonly #embeddings: Embeddings | undefined;
  /** The latest pass over the folder, and what the index held after the latest change. */
  #pass: Pass | undefined;
  #summary: Summary | undefined;
  #tableFiles: TableFile[] = [];

  constructor(private readonly options: KnowledgeOptions) {
    const { folder, shelf, embeddings: server, log, onProgress } = options;
    const indexer = new Thread<Indexer, Progress>(
      new URL("./indexer.js", import.meta.url),
      folder,
      onProgress,
    );
    this.#indexer = indexer;
    this.#searcher = new Thread(new URL("./searcher.js", import.meta.url), folder);
    this.#uploads = new Uploads(shelf, indexer, this.#takeStock);
    this.#embeddings =
      server && new Embeddings({ server, indexer, log, onProgress, closed: this.#closed.signal });
    void this.#poll(this.#uploads.syncIfDue, pollInterval);
    void this.#poll(this.#syncFiles, () => pollInterval(this.#pass?.scanMs));
  }

  hasDocuments(): boolean {
    this.#uploads.noteUse();
    return this.#pass && this.#summary ? this.#summary.documents > 0 : this.#isInUse();
  }

  async search(
    query: string,
    { limit, place, signal }: Parameters<Knowledge["search"]>[1],
  ): Promise<Passage[]> {
    if (phrasesOf(query).length === 0 || limit < 1) return [];
    const attempt = async (): Promise<Passage[]> => {
      if (!this.#pass) await within(CATCH_UP_MS, this.#catchUp(), signal);
      else if (this.#uploads.isStale || this.#uploads.isBehind) {
        await within(CATCH_UP_MS, this.#uploads.sync(), signal);
      }
      signal?.throwIfAborted();
      if (!this.#isInUse()) return [];
      // Without the shelf, a document that was removed or replaced would be cited.
      if (!this.#uploads.listing) throw new Error("The store has not yet said which documents it holds.");
      // A channel's own model is the only one that may see its text.
      const mayEmbed = !place || modelKeyOf(this.options.settings, place) === DEFAULT_MODEL;
      const vector = mayEmbed ? await this.#embeddings?.ofQuery(query, signal) : undefined;
      signal?.throwIfAborted();
      const isComplete = this.#pass !== undefined;
      const passages = await this.#searcher.call("search", {
        query,
        vector,
        view: this.#view(place),
        limit: Math.floor(limit),
      });
      // "No match" would be read as "the documents do not say".
      if (passages.length === 0 && !isComplete) {
        throw new RefusedError("The documents are still being indexed. Try again in a moment.");
      }
      return passages;
    };
    return this.#despiteDamage(attempt);
  }

  tableFiles(place: Place): TableFile[] {
    // Without the shelf, a document that was removed would be listed.
    if (this.#tableFiles.length === 0 || !this.#uploads.listing) return [];
    const { closed } = this.#view(place);
    return this.#tableFiles.filter(({ scope }) => isOpen(scope, closed));
  }

  async readFile(path: string, place: Place): Promise<Uint8Array> {
    const missing = `This channel can see no document ${path}.`;
    if (!this.tableFiles(place).some(({ file }) => file === path)) throw new RefusedError(missing);
    const entry = (await this.options.shelf?.get(path)) as ShelfEntry | undefined;
    if (entry && "base64" in entry) return Buffer.from(entry.base64, "base64");
    const file = await this.#indexer.call("readFile", path);
    // A link may have been turned to a closed folder since the last pass.
    if (!file || !isOpen(file.scope, this.#view(place).closed)) throw new RefusedError(missing);
    if (!file.bytes) throw new RefusedError(file.problem);
    return file.bytes;
  }

  save(file: string, bytes: Uint8Array, place: Place): Promise<void> {
    return this.#despiteDamage(() => this.#uploads.save(file, bytes, this.#view(place).closed));
  }

  remove(file: string, place: Place): Promise<void> {
    return this.#despiteDamage(() => this.#uploads.remove(file, this.#view(place).closed));
  }

  async indexed(): Promise<Summary> {
    await this.#despiteDamage(() => this.#catchUp());
    await this.#embeddings?.filled();
    return this.#summary ?? { documents: 0, problems: [] };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([this.#indexer.close(), this.#searcher.close()]);
  }

  #isInUse(): boolean {
    return (
      Boolean(this.#pass || this.#uploads.listing?.size) || hasEntries(join(this.options.folder, "knowledge"))
    );
  }

  #view(place?: Place): View {
    return { shelf: this.#uploads.listing ?? new Map(), closed: closedFolders(this.options.settings, place) };
  }

  async #catchUp(): Promise<void> {
    await this.#uploads.sync();
    await this.#syncFiles();
  }

  readonly #syncFiles = serially(async () => {
    if (!this.#isInUse()) return;
    const pass = await this.#indexer.call("syncFiles");
    await this.#takeStock(pass);
    this.#pass = pass;
    if (pass.parsed > 0) this.options.log.info({ files: pass.parsed }, "indexed documents");
  });

  readonly #takeStock = async (pass = this.#pass): Promise<void> => {
    const { documents, problems } = await this.#indexer.call("summarise", this.#view());
    this.#tableFiles = await this.#indexer.call("tableFiles", this.#view());
    const logged = new Map(this.#summary?.problems.map(({ file, reason }) => [file, reason]));
    this.#summary = { documents, problems: [...problems, ...(pass?.problems ?? [])] };
    for (const problem of this.#summary.problems) {
      if (logged.get(problem.file) !== problem.reason) {
        this.options.log.warn(problem, "cannot read a document");
      }
    }
    this.#embeddings?.fill({ ...this.#view(), closed: foldersOfOwnModels(this.options.settings) });
  };

  /** Damage shows only when the index is used. It has been deleted by then, so one more try is enough. */
  async #despiteDamage<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof DamagedIndex)) throw error;
      this.options.log.warn({ error: error.message }, "the knowledge index was damaged; building it again");
      this.#pass = undefined;
      return work();
    }
  }

  async #poll(job: () => Promise<void>, intervalMs: () => number): Promise<void> {
    let failure: string | undefined;
    do {
      try {
        await this.#despiteDamage(job);
        failure = undefined;
      } catch (error) {
        if (messageOf(error) !== failure && !this.#closed.signal.aborted) {
          this.options.log.error({ error: messageOf(error) }, "cannot update the knowledge index");
        }
        failure = messageOf(error);
      }
    } while (await pause(intervalMs(), this.#closed.signal));
  }
}
