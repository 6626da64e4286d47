import PQueue from "p-queue";
import { type Payer, reserveTokens } from "./budgets.js";
import { estimateTokens, messageTokens, requestTokens } from "./memory/tokens.js";
import { type Model, ModelError, type ModelReply, type ModelRequest } from "./ports/model.js";
import type { ModelCall, Observer } from "./ports/observer.js";
import type { Settings } from "./ports/settings.js";
import type { Store } from "./ports/store.js";

interface CallOptions {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  onEnd?: (call: ModelCall) => void;
}

/** Every model call passes through here: it waits for a slot, then is paid for. */
export class ModelQueue {
  /** The server has refused tools, so this process no longer offers any. */
  lacksTools = false;
  readonly #queue: PQueue;
  readonly #background = new Set<AbortController>();

  constructor(
    private readonly model: Model,
    private readonly store: Pick<Store, "count" | "countAll">,
    private readonly settings: Settings,
    private readonly observer?: Observer,
  ) {
    this.#queue = new PQueue({ concurrency: settings.model.concurrency });
  }

  get name(): string {
    return this.model.name;
  }

  /** Runs a task that someone is waiting for. If there is no free slot, a background task gives up its own. */
  foreground<Result>(task: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    if (this.#queue.pending >= this.#queue.concurrency) {
      const [victim] = this.#background;
      if (victim && this.#background.delete(victim)) victim.abort();
    }
    const queuedAt = Date.now();
    const begin = (): Promise<Result> => {
      this.observer?.modelQueued(Date.now() - queuedAt);
      return task();
    };
    return this.#queue.add(begin, { signal, priority: 1 });
  }

  /** Runs a task after everyone who waits, and runs it again whenever it has had to make way. */
  async background<Result>(
    task: (signal: AbortSignal) => Promise<Result>,
    signal: AbortSignal,
  ): Promise<Result> {
    for (;;) {
      const displaced = new AbortController();
      const stop = (): void => displaced.abort();
      signal.addEventListener("abort", stop);
      try {
        return await this.#queue.add(() => {
          signal.throwIfAborted();
          this.#background.add(displaced);
          return task(displaced.signal);
        });
      } catch (error) {
        if (signal.aborted || !displaced.signal.aborted) throw error;
      } finally {
        signal.removeEventListener("abort", stop);
        this.#background.delete(displaced);
      }
    }
  }

  /** For use inside a task. */
  async complete(
    request: ModelRequest,
    payer: Payer,
    { signal, onText, onEnd }: CallOptions,
  ): Promise<ModelReply> {
    const promptTokens = requestTokens(request);
    const wanted = { promptTokens, replyTokens: request.maxOutputTokens };
    const reservation = await reserveTokens(this.store, this.settings, payer, wanted);
    const startedAt = Date.now();
    let used = promptTokens;
    let firstTokenMs: number | undefined;
    let failure: string | undefined;
    try {
      const reply = await this.model.complete(
        { ...request, maxOutputTokens: reservation.replyTokens },
        {
          signal,
          onText: (delta) => {
            firstTokenMs ??= Date.now() - startedAt;
            used += estimateTokens(delta);
            onText?.(delta);
          },
        },
      );
      used = reply.tokens ?? promptTokens + messageTokens([reply.message]);
      return reply;
    } catch (error) {
      // A request that was refused is not billed. One that broke off may be.
      if (error instanceof ModelError && error.code !== "stalled" && error.code !== "cut_off") used = 0;
      failure = error instanceof ModelError ? error.code : "aborted";
      throw error;
    } finally {
      const endedAt = Date.now();
      const call = { endedAt, ms: endedAt - startedAt, firstTokenMs, tokens: used, error: failure };
      this.observer?.modelCalled(call);
      onEnd?.(call);
      // The reply need not wait for this. If it fails the whole reservation stays spent, which is safe.
      reservation.settle(used).catch(() => undefined);
    }
  }
}
