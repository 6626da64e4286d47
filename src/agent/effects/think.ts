import { OverBudget } from "../budgets.js";
import { exchangeJournal, factJournal, historyJournal } from "../ids.js";
import type { Outcome, Proposal } from "../inputs.js";
import { buildRequest, type Material } from "../memory/context.js";
import { readFacts, readMemories } from "../memory/entries.js";
import { systemPrompt } from "../memory/prompt.js";
import { isCrowded } from "../memory/summariser.js";
import { messageTokens, requestTokens, sharesOf } from "../memory/tokens.js";
import type { ModelQueue } from "../model-queue.js";
import { ModelError, type ModelReply, type ModelRequest } from "../ports/model.js";
import type { Job } from "../services.js";
import { replyKey, type Turn } from "../state.js";
import { NO_MODEL } from "../transitions/messages.js";
import { outOfTime } from "../transitions/turns.js";
import { pause } from "../waiting.js";
import { explain, retryDelayMs } from "./model-failures.js";

/** An answer that is ready within this time is posted whole, in one platform call. */
const WHOLE_ANSWER_MS = 1000;
const FIRST_WORDS_MS = 250;
const QUEUE_NOTICE_MS = 2000;
const OVERFLOW_SHRINK = 0.6;

class OutOfTime extends Error {}

/** One model call for a turn, with its retries, ending in a reply or a reason for the requester. */
export async function think(turn: Turn, job: Job): Promise<void> {
  const { mind, settings, conversationId } = job;
  if (!mind) return job.report({ type: "model_failed", turnId: turn.id, code: "no_model", notice: NO_MODEL });

  const [history, exchanges, facts] = await Promise.all([
    readMemories(job.store, historyJournal(conversationId)),
    turn.place.direct ? [] : readMemories(job.store, exchangeJournal(turn.place)),
    readFacts(job.store, factJournal(turn.place)),
  ]);
  const thought = new Thought(turn, job, mind.model, {
    contextTokens: settings.model.contextTokens,
    system: systemPrompt(settings, turn.place),
    tools: job.tools.offer(turn),
    withoutCalls: false,
    facts,
    exchanges: exchanges.filter((memory) => memory.conversationId !== conversationId),
    history,
    others: job.current().turns.filter((other) => other.id !== turn.id && other.calls.length > 0),
    current: turn.messages,
  });
  const outcome = await thought.finish();
  await job.report(outcome);
  job.drafts.delete(replyKey(turn));

  if (outcome.type !== "replied" || outcome.proposals.length > 0) return;
  const shares = sharesOf(settings.model.contextTokens);
  const added = messageTokens([...turn.messages, outcome.message]);
  for (const [journal, memories, threshold] of [
    [historyJournal(conversationId), history, shares.history],
    [exchangeJournal(turn.place), exchanges, shares.exchanges],
  ] as const) {
    if (isCrowded(memories, threshold - added)) void mind.summariser.request(journal, threshold, turn.place);
  }
}

class Thought {
  /** Time spent on the model and between retries. Waiting in the queue is not the turn's fault. */
  #spentMs = 0;
  #attempts = 0;
  readonly #notices: string[] = [];

  constructor(
    private readonly turn: Turn,
    private readonly job: Job,
    private readonly model: ModelQueue,
    private readonly material: Material,
  ) {}

  async finish(): Promise<Outcome> {
    const turnId = this.turn.id;
    try {
      const { message, truncated } = await this.#askUntilAnswered();
      if (truncated)
        this.#notices.push("That answer reached the length limit for one reply, and was cut short.");
      else if (!message.text.trim() && message.calls.length === 0)
        this.#notices.push("The model gave an empty answer. Please try again.");
      const proposals = await Promise.all(
        message.calls.map(async ({ id, name, arguments: json }): Promise<Proposal> => {
          return { requestId: id, tool: name, ...(await this.job.tools.check(name, json, this.turn)) };
        }),
      );
      return { type: "replied", turnId, message, proposals, modelMs: this.#spentMs, notices: this.#notices };
    } catch (error) {
      const failed = (code: string, notice: string): Outcome => ({
        type: "model_failed",
        turnId,
        code,
        notice,
      });
      if (error instanceof ModelError) return failed(error.code, explain(error.code, error.retryAfterMs));
      if (error instanceof OverBudget) return failed("budget", error.message);
      if (!(error instanceof OutOfTime)) throw error;
      const { code, notice } = outOfTime(this.job.settings.limits.turnTimeMs);
      return failed(code, notice);
    }
  }

  async #askUntilAnswered(): Promise<ModelReply> {
    for (;;) {
      const request = buildRequest(
        this.model.lacksTools ? { ...this.material, tools: [], withoutCalls: true } : this.material,
      );
      if (!request) throw new ModelError("context_overflow", "The turn does not fit.");
      try {
        return await this.#queueAndAsk(request);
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
      job.drafts.set(replyKey(turn), text);
      const waitMs = Math.max(startedAt + WHOLE_ANSWER_MS - Date.now(), FIRST_WORDS_MS);
      previewTimer ??= this.#reportAfter(waitMs, { type: "preview_wanted", turnId: turn.id });
    };
    try {
      return await this.model.complete(
        request,
        { place: turn.place, personId: turn.requester.id },
        { signal: call.signal, onText },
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
