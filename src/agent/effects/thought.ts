import { OverBudget } from "../budgets.js";
import { previewCitations } from "../citations.js";
import type { Outcome, Proposal } from "../inputs.js";
import { buildRequest, type Material } from "../memory/context.js";
import { quote } from "../memory/quote.js";
import { requestTokens } from "../memory/tokens.js";
import type { ModelQueue } from "../model-queue.js";
import { ModelError, type ModelMessage, type ModelReply, type ModelRequest } from "../ports/model.js";
import type { ModelCall } from "../ports/observer.js";
import { isAllowedIn, mayUseTools } from "../rules/access.js";
import type { Job } from "../services.js";
import { replyKey, scopeOf, type Turn } from "../state.js";
import { outOfTime } from "../transitions/rounds.js";
import { pause } from "../waiting.js";
import { explain, retryDelayMs } from "./model-failures.js";

/** An answer that is ready by then is posted whole, in one platform call. Any other shows within a second. */
const WHOLE_ANSWER_MS = 950;
const FIRST_WORDS_MS = 250;
const QUEUE_NOTICE_MS = 2000;
const OVERFLOW_SHRINK = 0.6;

class OutOfTime extends Error {}

const hasImages = (message: ModelMessage): boolean => "images" in message;

/** One model call for a turn, with its retries, ending in a reply or a reason for the requester. */
export class Thought {
  /** Time spent on the model and between retries. Waiting in the queue is not the turn's fault. */
  #spentMs = 0;
  #attempts = 0;
  readonly #notices: string[] = [];
  readonly #calls: ModelCall[] = [];

  constructor(
    private readonly turn: Turn,
    private readonly job: Job,
    private readonly model: ModelQueue,
    private readonly material: Material,
  ) {}

  async finish(): Promise<Outcome> {
    const turnId = this.turn.id;
    const modelCalls = this.#calls;
    try {
      const { message, truncated } = await this.#askUntilAnswered();
      if (truncated) {
        this.#notices.push("That answer reached the length limit for one reply, and was cut short.");
      } else if (!message.text.trim() && message.calls.length === 0) {
        this.#notices.push("The model gave an empty answer. Please try again.");
      }
      const proposals = await Promise.all(
        message.calls.map(async ({ id, name, arguments: json }): Promise<Proposal> => {
          return {
            requestId: id,
            tool: name,
            ...(await this.job.tools.check(name, json, scopeOf(this.turn, this.job.current()))),
          };
        }),
      );
      return {
        type: "replied",
        turnId,
        message,
        proposals,
        modelMs: this.#spentMs,
        modelCalls,
        notices: this.#notices,
      };
    } catch (error) {
      const failed = (code: string, notice: string): Outcome => ({
        type: "model_failed",
        turnId,
        code,
        notice,
        modelCalls,
      });
      if (error instanceof ModelError) return failed(error.code, explain(error.code, error.retryAfterMs));
      if (error instanceof OverBudget) return failed("budget", error.message);
      if (!(error instanceof OutOfTime)) throw error;
      const { code, notice } = outOfTime(this.job.settings.limits.turnTimeMs);
      return failed(code, notice);
    }
  }

  async #askUntilAnswered(): Promise<ModelReply> {
    // The provider runs it, but it is offered by the same rules as any tool.
    const webSearch =
      this.job.settings.web.search &&
      mayUseTools(this.job.settings, this.turn.requester) &&
      isAllowedIn(this.job.settings, this.turn.place, "web_search");
    for (;;) {
      const request = buildRequest(
        this.model.lacksTools ? { ...this.material, tools: [], withoutCalls: true } : this.material,
      );
      if (!request) throw new ModelError("context_overflow", "The turn does not fit.");
      try {
        return await this.#queueAndAsk({ webSearch, ...request });
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        this.job.log.warn(
          { conversation: this.job.conversationId, code: error.code, err: error },
          "model call failed",
        );
        await this.#prepareRetry(error, request);
      }
    }
  }

  /** Throws the error again if no retry can help. */
  async #prepareRetry(error: ModelError, request: ModelRequest): Promise<void> {
    if (error.code === "context_overflow") {
      // The real context is smaller than the configured one. This ends when the turn no longer fits.
      this.material.contextTokens = Math.floor(
        (requestTokens(request) + request.maxOutputTokens) * OVERFLOW_SHRINK,
      );
    } else if (error.code === "tools_unsupported" && request.tools.length > 0) {
      if (!this.model.lacksTools) this.#notices.push(explain(error.code));
      this.model.lacksTools = true;
    } else if (error.code === "images_unsupported" && this.material.current.some(hasImages)) {
      this.#notices.push(explain(error.code));
      const instead: ModelMessage = {
        role: "user",
        text: quote("note", "You cannot see the attached images."),
      };
      this.material.current = this.material.current.map((message) =>
        hasImages(message) ? instead : message,
      );
    } else {
      this.#attempts += 1;
      const delayMs = retryDelayMs(error, this.#attempts);
      if (delayMs === undefined || delayMs >= this.#remainingMs()) throw error;
      this.#spentMs += delayMs;
      await pause(delayMs, this.job.signal);
    }
  }

  async #queueAndAsk(request: ModelRequest): Promise<ModelReply> {
    const queued = this.#reportAfter(QUEUE_NOTICE_MS, { type: "model_busy", turnId: this.turn.id });
    const task = (): Promise<ModelReply> => {
      clearTimeout(queued);
      return this.#ask(request);
    };
    return this.model.foreground(task, this.job.signal).finally(() => clearTimeout(queued));
  }

  async #ask(request: ModelRequest): Promise<ModelReply> {
    const { turn, job } = this;
    const startedAt = Date.now();
    const call = new AbortController();
    const stop = (): void => call.abort(job.signal.reason);
    job.signal.addEventListener("abort", stop);
    const deadline = setTimeout(() => call.abort(new OutOfTime()), this.#remainingMs());
    let previewTimer: NodeJS.Timeout | undefined;
    let text = "";
    const onText = (delta: string): void => {
      text += delta;
      job.drafts.set(replyKey(turn), () => previewCitations(text, job.current().desk.sources));
      const waitMs = Math.max(startedAt + WHOLE_ANSWER_MS - Date.now(), FIRST_WORDS_MS);
      previewTimer ??= this.#reportAfter(waitMs, { type: "preview_wanted", turnId: turn.id });
    };
    try {
      return await this.model.complete(
        request,
        { place: turn.place, personId: turn.requester.id },
        { signal: call.signal, onText, onEnd: (measured) => this.#calls.push(measured) },
      );
    } finally {
      clearTimeout(deadline);
      clearTimeout(previewTimer);
      job.signal.removeEventListener("abort", stop);
      this.#spentMs += Date.now() - startedAt;
    }
  }

  #remainingMs(): number {
    return this.job.settings.limits.turnTimeMs - this.turn.used.modelMs - this.#spentMs;
  }

  /** For news that is nice to have. If it cannot be committed, the work is being aborted anyway. */
  #reportAfter(ms: number, outcome: Outcome): NodeJS.Timeout {
    return setTimeout(() => this.job.report(outcome).catch(() => undefined), ms);
  }
}
