import { BadSample, type ModelError, type ModelFailure } from "../../ports/model.js";
import { LIMITS } from "../limits.js";
import { type Explanation, explain } from "./failures.js";
import type { ModelQueue } from "./queue.js";

const FIRST_BACKOFF_MS = 500;
const LONGEST_RETRY_AFTER_MS = 60_000;
/** How long a model that has failed goes to the back, so that each call need not wait for it to fail again. */
const COOL_DOWN_MS = 30_000;

/** The failures that are the server's and not the request's, with how often it is worth trying there. */
const OUTAGES: Partial<Record<ModelFailure, number>> = {
  unreachable: LIMITS.modelAttempts,
  server_error: LIMITS.modelAttempts,
  cut_off: LIMITS.modelAttempts,
  rate_limited: LIMITS.modelAttempts,
  // A stall has already cost a whole idle time-out.
  stalled: 2,
  quota: 1,
  unauthorized: 1,
  unknown_model: 1,
};

export const isOutage = ({ code }: ModelError): boolean => code in OUTAGES;

interface Attempt {
  model: ModelQueue;
  notBefore: number;
  failures: number;
}

/** Says which model of a chain to ask next, and when. */
export class Failover {
  /** The latest failure of each model. */
  readonly #errors = new Map<ModelQueue, ModelError>();
  readonly #line: Attempt[];

  constructor(private readonly chain: ModelQueue[]) {
    const isDown = ({ downUntil }: ModelQueue): number => Number(downUntil > Date.now());
    this.#line = chain
      .toSorted((a, b) => isDown(a) - isDown(b))
      .map((model) => ({ model, notBefore: 0, failures: 0 }));
  }

  /** Undefined once no try is left. */
  get next(): Attempt | undefined {
    return this.#line[0];
  }

  /** Records that `next` met an outage or a bad sample. */
  fail(error: ModelError): void {
    const attempt = this.#line.shift();
    if (!attempt) return;
    const { code, retryAfterMs = 0 } = error;
    this.#errors.set(attempt.model, error);
    attempt.failures += 1;
    if (error instanceof BadSample) {
      if (attempt.failures < LIMITS.samples) this.#line.unshift(attempt);
      return;
    }
    attempt.model.downUntil = Date.now() + Math.max(retryAfterMs, COOL_DOWN_MS);
    if (attempt.failures >= (OUTAGES[code] ?? 1) || retryAfterMs > LONGEST_RETRY_AFTER_MS) return;
    // Jitter keeps conversations that failed together from retrying together.
    const backoffMs = FIRST_BACKOFF_MS * 2 ** (attempt.failures - 1) * (0.5 + Math.random() / 2);
    attempt.notBefore = Date.now() + Math.max(retryAfterMs, backoffMs);
    this.#line.push(attempt);
    this.#line.sort((a, b) => a.notBefore - b.notBefore);
  }

  /** Of the first model in the chain that failed, since that is the one to mend. */
  explain(): Explanation {
    const [first, ...others] = this.chain.flatMap((model) => {
      const error = this.#errors.get(model);
      return error ? explain(error, model.key) : [];
    });
    if (!first) throw new Error("No model has failed.");
    return others.length > 0 ? { ...first, notice: `${first.notice} Its fallback failed too.` } : first;
  }
}
