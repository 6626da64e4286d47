import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type PQueue from "p-queue";
import { isRateLimit } from "../../ports/adapter.js";
import { Refusal, twice } from "./client.js";

const MAX_ENTRIES = 10_000;
const KEEP_MS = 24 * 60 * 60_000;
const PATIENCE_MS = 30_000;
const MIN_WAIT_MS = 100;
const RELIST_AFTER_MS = 5 * 60_000;
const CROWD = 30;

interface Source<Value> {
  /** How long an answer is current. */
  ttlMs: number;
  one(id: string): Promise<Value>;
  /** Hundreds for each call, under another rate limit than `one`. */
  all?(): AsyncIterable<[id: string, value: Value]>;
}

export interface Need {
  /** Only an answer from now on will do. */
  fresh?: boolean;
  /** If Slack cannot be asked, an answer up to a day old will do. */
  orExpired?: boolean;
  /** Worth waiting out a short rate limit. */
  patient?: boolean;
}

/** One kind of cached look-up. Callers who ask at once share one call, and a failure is not kept. */
export class Lookup<Value> {
  readonly #known = new LRUCache<string, { value: Value; at: number }>({ max: MAX_ENTRIES });
  readonly #asking = new Map<string, Promise<Value>>();
  #listing: { at: number; done: Promise<void> } | undefined;

  /** A call's time-out starts only when it leaves `queue`. */
  constructor(
    private readonly queue: PQueue,
    private readonly source: Source<Value>,
  ) {}

  async get(id: string, { fresh, orExpired, patient }: Need): Promise<Value> {
    const start = Date.now();
    const currentAfter = fresh ? start : start - this.source.ttlMs;
    for (;;) {
      try {
        return this.#knownAfter(id, currentAfter) ?? (await this.#ask(id));
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (isRateLimit(error)) await this.#listAll();
        const known = this.#knownAfter(id, orExpired ? start - KEEP_MS : currentAfter);
        if (known !== undefined) return known;
        if (!patient || !isRateLimit(error) || Date.now() + error.retryAfterMs > start + PATIENCE_MS) {
          throw error;
        }
        await sleep(Math.max(error.retryAfterMs, MIN_WAIT_MS));
      }
    }
  }

  /** Before a crowd is looked up, lists it, which spares the quota for single look-ups. */
  async expect(ids: string[]): Promise<void> {
    const currentAfter = Date.now() - this.source.ttlMs;
    const unknown = [...new Set(ids)].filter((id) => this.#knownAfter(id, currentAfter) === undefined);
    if (unknown.length > CROWD) await this.#listAll();
  }

  #knownAfter(id: string, time: number): Value | undefined {
    const known = this.#known.get(id);
    return known && known.at > time ? known.value : undefined;
  }

  #ask(id: string): Promise<Value> {
    const asking = this.#asking.get(id) ?? this.#refresh(id).finally(() => this.#asking.delete(id));
    this.#asking.set(id, asking);
    return asking;
  }

  async #refresh(id: string): Promise<Value> {
    const value = await twice(() => this.queue.add(() => this.source.one(id)));
    this.#known.set(id, { value, at: Date.now() });
    return value;
  }

  /** A crowd that passes the limit on single look-ups costs only a few calls when listed. */
  #listAll(): Promise<void> {
    const at = Date.now();
    const list = async (): Promise<void> => {
      for await (const [id, value] of this.source.all?.() ?? []) this.#known.set(id, { value, at });
    };
    if (!this.#listing || at - this.#listing.at > RELIST_AFTER_MS) {
      // Whoever is still unknown afterwards gets the error of their own look-up.
      this.#listing = { at, done: list().catch(() => {}) };
    }
    return this.#listing.done;
  }
}
