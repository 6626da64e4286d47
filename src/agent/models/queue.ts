import { type Model, ModelError, type ModelReply, type ModelRequest } from "../../ports/model.js";
import type { ModelCall, ModelVerdict, Observer } from "../../ports/observer.js";
import type { ModelSettings, Settings } from "../../ports/settings.js";
import type { Store } from "../../ports/store.js";
import { FairQueue } from "../../util/fair-queue.js";
import { requestTokens } from "../memory/tokens.js";
import { costOf, NOTHING, type Payer, reserve } from "./budgets.js";
import { settingsOfModel } from "./choice.js";
import { verdictOn } from "./failures.js";
import { Meter } from "./meter.js";

interface CallOptions {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  onEnd?: (call: ModelCall) => void;
}

/** Every model call passes through here: it waits for a slot, then is paid for. */
export class ModelQueue {
  /** The server has refused tools, so this process no longer offers any. */
  lacksTools = false;
  /** Until then, a fallback is asked first. */
  downUntil = 0;
  readonly own: ModelSettings;
  readonly #queue: FairQueue;
  readonly #background = new Set<AbortController>();

  constructor(
    readonly key: string,
    private readonly model: Model,
    private readonly store: Pick<Store, "count" | "countAll">,
    private readonly settings: Settings,
    private readonly observer?: Observer,
  ) {
    this.own = settingsOfModel(settings, key);
    this.#queue = new FairQueue(this.own.concurrency);
  }

  get name(): string {
    return this.model.name;
  }

  /** Runs a task that someone is waiting for. If there is no free slot, a background task gives up its own. */
  foreground<Result>(
    task: () => Promise<Result>,
    conversationId: string,
    signal: AbortSignal,
  ): Promise<Result> {
    if (this.#queue.isFull) {
      const [victim] = this.#background;
      if (victim && this.#background.delete(victim)) victim.abort();
    }
    const queuedAt = Date.now();
    const begin = (): Promise<Result> => {
      this.observer?.modelQueued(Date.now() - queuedAt);
      return task();
    };
    return this.#queue.run(begin, { owner: conversationId }, signal);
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
        const begin = (): Promise<Result> => {
          this.#background.add(displaced);
          return task(displaced.signal);
        };
        return await this.#queue.run(begin, {}, signal);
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
    const { prices } = this.own;
    const most = { input: requestTokens(request), cachedInput: 0, output: request.maxOutputTokens };
    const { replyTokens, settle } = await reserve(this.store, this.settings, payer, {
      most,
      prices,
      model: this.name,
    });
    const meter = new Meter(most.input, replyTokens);
    const call = new AbortController();
    const stop = (): void => call.abort(signal.reason);
    signal.addEventListener("abort", stop);
    const startedAt = Date.now();
    let used = NOTHING;
    let isReported = false;
    let firstTokenMs: number | undefined;
    let failure: string | undefined;
    let verdict: ModelVerdict | undefined = { key: this.key };
    try {
      signal.throwIfAborted();
      const reply = await this.model
        .complete(
          { ...request, maxOutputTokens: replyTokens },
          {
            signal: call.signal,
            onText: (delta) => {
              firstTokenMs ??= Date.now() - startedAt;
              meter.addText(delta);
              if (meter.isOver) call.abort();
              else onText?.(delta);
            },
            onOutput: (delta) => {
              meter.addOutput(delta);
              if (meter.isOver) call.abort();
            },
          },
        )
        .catch((error: unknown) =>
          meter.isOver && !signal.aborted ? meter.cutReply() : Promise.reject(error),
        );
      used = meter.usageOf(reply);
      isReported = reply.usage !== undefined;
      this.downUntil = 0;
      return reply;
    } catch (error) {
      used = meter.usageAfter(error);
      failure = error instanceof ModelError ? error.code : "aborted";
      verdict = signal.aborted ? undefined : verdictOn(error, this.key);
      throw error;
    } finally {
      signal.removeEventListener("abort", stop);
      const endedAt = Date.now();
      const measured: ModelCall = {
        endedAt,
        ms: endedAt - startedAt,
        firstTokenMs,
        model: this.name,
        tokens: used.input + used.output,
        cost: prices && costOf(used, prices),
        error: failure,
        isEstimate: (!isReported && used !== NOTHING) || undefined,
      };
      this.observer?.modelCalled(measured, verdict);
      onEnd?.(measured);
      // The reply need not wait for this. If it fails the whole reservation stays spent, which is safe.
      settle(used).catch(() => undefined);
    }
  }
}
