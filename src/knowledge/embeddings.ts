import type { Environment } from "../config/environment.js";
import type { Embedder } from "../model/embeddings.js";
import { messageOf } from "../ports/errors.js";
import type { Log } from "../ports/log.js";
import { ModelError } from "../ports/model.js";
import { within } from "../util/async.js";
import type { Indexer, Progress } from "./indexer.js";
import type { Vector } from "./queries.js";
import type { Thread } from "./thread.js";
import type { View } from "./view.js";

const BATCH_SIZE = 16;
const QUERY_MS = 2000;
/** Nobody waits for a server that has finished no batch in this long. The work goes on without them. */
const STALL_MS = 10_000;
const RETRY_MS = 30_000;

interface Options {
  server: NonNullable<Environment["embeddings"]>;
  indexer: Thread<Indexer, Progress>;
  log: Log;
  closed: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

type Text = { file: string; hash: string; text: string };

/** Gives passages and queries their vectors. It never fails: keywords answer for whatever has none. */
export class Embeddings {
  #embedder: Promise<Embedder> | undefined;
  #filling: Promise<void> | undefined;
  /** Set when there may be passages that the current run, if any, does not know of. */
  #wanted: View | undefined;
  #retryAt = 0;
  #progressAt = 0;
  /** The hashes of texts that a working server would not embed. */
  readonly #refused = new Set<string>();

  constructor(private readonly options: Options) {}

  async ofQuery(query: string, signal?: AbortSignal): Promise<Vector | undefined> {
    const { log, server, closed } = this.options;
    const done = new AbortController();
    try {
      const [numbers] = (await within(QUERY_MS, this.#embed([query], done.signal), signal)) ?? [];
      if (numbers) return { model: server.model, numbers };
      if (!signal?.aborted && !closed.aborted) log.warn({}, "embedding is slow; searching by keywords alone");
    } catch (error) {
      // Only the code, since a server's response may quote the query.
      const code = error instanceof ModelError ? error.code : undefined;
      log.warn({ code }, "embedding failed; searching by keywords alone");
    } finally {
      done.abort();
    }
    return undefined;
  }

  /** Begins to embed the passages that have no vector, in the background. */
  fill(view: View): void {
    this.#wanted = view;
    if (this.#filling || Date.now() < this.#retryAt) return;
    this.#progressAt = Date.now();
    this.#filling = this.#fillWanted().finally(() => (this.#filling = undefined));
  }

  /** Resolves once `fill` has finished, failed or stalled. */
  async filled(): Promise<void> {
    while (this.#filling && Date.now() < this.#progressAt + STALL_MS) {
      await within(this.#progressAt + STALL_MS - Date.now(), this.#filling);
    }
  }

  async #fillWanted(): Promise<void> {
    const { indexer, server, log, closed, onProgress } = this.options;
    try {
      for (let view = this.#wanted; view; view = this.#wanted) {
        this.#wanted = undefined;
        const ids = await indexer.call("unembedded", view, server.model);
        for (let done = 0; done < ids.length; done += BATCH_SIZE) {
          const texts = await indexer.call("textsToEmbed", ids.slice(done, done + BATCH_SIZE));
          await this.#store(texts.filter(({ hash }) => !this.#refused.has(hash)));
          this.#progressAt = Date.now();
          onProgress?.({
            stage: "embedding",
            done: Math.min(done + BATCH_SIZE, ids.length),
            total: ids.length,
          });
        }
      }
    } catch (error) {
      this.#retryAt = Date.now() + RETRY_MS;
      if (!closed.aborted) {
        log.warn({ error: messageOf(error) }, "cannot embed documents; keyword search still works");
      }
    }
  }

  async #store(texts: Text[]): Promise<void> {
    const { indexer, server, log, closed } = this.options;
    if (texts.length === 0) return;
    const input = texts.map(({ text }) => text);
    const numbers = await this.#embed(input, closed).catch(async (error) => {
      if (error instanceof ModelError && error.code === "rate_limited") throw error;
      // A server that takes a plain word is up, so the fault is in one of the texts.
      await this.#embed(["test"], closed);
    });
    if (numbers) {
      const hashes = texts.map(({ hash }) => hash);
      await indexer.call("storeVectors", server.model, hashes, numbers);
    } else if (texts.length > 1) {
      for (const text of texts) await this.#store([text]);
    } else {
      for (const { file, hash } of texts) {
        this.#refused.add(hash);
        log.warn({ file }, "the server would not embed a passage; it is found by keywords alone");
      }
    }
  }

  async #embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]> {
    this.#embedder ??= import("../model/embeddings.js").then(({ createEmbedder }) =>
      createEmbedder(this.options.server),
    );
    return (await this.#embedder).embed(texts, signal);
  }
}
