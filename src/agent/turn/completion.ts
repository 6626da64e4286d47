import {
  BadSample,
  ModelError,
  type ModelMessage,
  type ModelReply,
  type ModelRequest,
  UnexplainedRefusal,
} from "../../ports/model.js";
import type { ModelCall } from "../../ports/observer.js";
import { pause } from "../../util/async.js";
import { joinExposure } from "../guard/exposure.js";
import type { IsKnown } from "../guard/links.js";
import { guardAnswer, guardDraft, guardProposal, knownLinks } from "../guard/replies.js";
import { LIMITS } from "../limits.js";
import { entriesOf, type Recollection, recollect } from "../memory/recollection.js";
import { markRefused } from "../memory/screen.js";
import { requestTokens } from "../memory/tokens.js";
import { OverBudget } from "../models/budgets.js";
import { Failover, isOutage } from "../models/failover.js";
import { type Explanation, explain } from "../models/failures.js";
import type { ModelQueue } from "../models/queue.js";
import { beforeAnyCall, withoutCutCall, withWrittenCalls } from "../models/written-calls.js";
import { scopeOf } from "../runtime/conversation.js";
import type { ModelFailed, Outcome, Proposal, Replied } from "../runtime/inputs.js";
import type { Job } from "../runtime/services.js";
import { previewCitations } from "./citations.js";
import { type Fit, requestFor } from "./model-request.js";
import { outOfTime } from "./rounds.js";
import { replyKey, type Turn } from "./state.js";

/** An answer that is ready by then is posted whole, in one platform call. Any other shows within a second. */
const WHOLE_ANSWER_MS = 950;
const FIRST_WORDS_MS = 250;
const OVERFLOW_SHRINK = 0.6;

const withoutPart = (part: string): string =>
  `The model's server refused my request until I left out ${part}. My log has its reason.`;

/** No more tries can help. */
class GivenUp extends Error {
  constructor(readonly explanation: Explanation) {
    super(explanation.code);
  }
}

/** One model call for a turn, with its retries and fallbacks, ending in a reply or a reason for the requester. */
export class Completion {
  /** Time spent on the model and between retries. Waiting in the queue is not the turn's fault. */
  #spentMs = 0;
  #notices: string[] = [];
  #hasScreened = false;
  #system = "";
  readonly #calls: ModelCall[] = [];

  constructor(
    private readonly turn: Turn,
    private readonly job: Job,
    private readonly chain: ModelQueue[],
    private recollection: Recollection,
    private readonly images: ModelMessage[],
  ) {}

  async finish(): Promise<Replied | ModelFailed> {
    const { turn, job } = this;
    const known = { turnId: turn.id, modelCalls: this.#calls };
    try {
      const { message: written, truncated, webSources } = await this.#askChain();
      const exposure = joinExposure(this.recollection.exposure, webSources && ["a web search"]);
      const isKnown = job.settings.guard && exposure.length > 0 ? this.#links(webSources) : undefined;
      const message = isKnown ? { ...written, text: guardAnswer(written.text, isKnown) } : written;
      const proposals = await Promise.all(
        message.calls.map(
          async ({ id, name, arguments: json }): Promise<Proposal> => ({
            requestId: id,
            tool: name,
            ...(await job.tools.check(name, json, scopeOf(turn, job.current()))),
          }),
        ),
      );
      return {
        type: "replied",
        message,
        truncated,
        exposure,
        proposals: isKnown ? proposals.map((proposal) => guardProposal(proposal, isKnown)) : proposals,
        modelMs: this.#spentMs,
        notices: this.#notices,
        ...known,
      };
    } catch (error) {
      if (error instanceof GivenUp) return { type: "model_failed", ...error.explanation, ...known };
      if (error instanceof OverBudget)
        return { type: "model_failed", code: "budget", notice: error.message, ...known };
      throw error;
    }
  }

  async #askChain(): Promise<ModelReply> {
    const failover = new Failover(this.chain);
    for (let attempt = failover.next; attempt; attempt = failover.next) {
      const waitMs = attempt.notBefore - Date.now();
      if (waitMs > 0 && waitMs >= this.#remainingMs()) break;
      if (waitMs > 0) await pause(waitMs, this.job.signal);
      this.#spentMs += Math.max(waitMs, 0);
      try {
        return await this.#askModel(attempt.model);
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        if (!isOutage(error)) throw new GivenUp(explain(error, attempt.model.key));
        failover.fail(error);
      }
    }
    throw new GivenUp(failover.explain());
  }

  /** Asks again with less for as long as a refusal suggests what to leave out. */
  async #askModel(model: ModelQueue): Promise<ModelReply> {
    const { turn, job } = this;
    const { contextTokens, maxOutputTokens } = model.own;
    const fit: Fit = { contextTokens, maxOutputTokens, tools: !model.lacksTools, images: true };
    this.#notices = [];
    for (;;) {
      const request = requestFor(turn, job, this.recollection, this.images, fit);
      if (!request) throw new ModelError("context_overflow", "The turn does not fit.");
      try {
        return checked(await this.#inTurn(model, (signal) => this.#ask(model, request, signal)), request);
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        // A server's message may quote the request.
        const err = turn.account ? undefined : error;
        job.log.warn(
          { conversation: job.conversationId, model: model.name, code: error.code, err },
          "model call failed",
        );
        const mayPass =
          error.code === "filtered" ? await this.#screen(model) : this.#narrow(fit, error, request, model);
        if (!mayPass) throw error;
      }
    }
  }

  /** Says whether anything could be left out. */
  #narrow(fit: Fit, error: ModelError, request: ModelRequest, model: ModelQueue): boolean {
    const isGuess = error instanceof UnexplainedRefusal;
    const hasImages = request.messages.some((message) => "images" in message);
    if (error.code === "context_overflow") {
      // The real context is smaller than the configured one. This ends when the turn no longer fits.
      fit.contextTokens = Math.floor((requestTokens(request) + request.maxOutputTokens) * OVERFLOW_SHRINK);
    } else if (hasImages && (isGuess || error.code === "images_unsupported")) {
      this.#notices.push(isGuess ? withoutPart("the images") : explain(error, model.key).notice);
      fit.images = false;
    } else if (request.tools.length > 0 && (isGuess || error.code === "tools_unsupported")) {
      if (!model.lacksTools)
        this.#notices.push(isGuess ? withoutPart("my tools") : explain(error, model.key).notice);
      model.lacksTools ||= !isGuess;
      fit.tools = false;
    } else return false;
    return true;
  }

  /** Says whether the filter objects to something remembered, which is then left out. */
  async #screen(model: ModelQueue): Promise<boolean> {
    const { turn, job } = this;
    if (this.#hasScreened) return false;
    this.#hasScreened = true;
    const remembered = entriesOf(this.recollection, turn, job.conversationId);
    const refused = await this.#inTurn(model, (signal) =>
      markRefused(remembered, { model, store: job.store, place: turn.place, signal }),
    );
    if (refused.length === 0) return false;
    job.log.warn(
      { conversation: job.conversationId, entries: refused.length },
      "memory withheld from the model",
    );
    job.memory.clear();
    this.recollection = await recollect(
      turn,
      job,
      refused.map(({ entry }) => entry.id),
    );
    return true;
  }

  /** Waits for a slot, then runs the task against what is left of the turn's time. */
  #inTurn<Result>(model: ModelQueue, task: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { turn, job } = this;
    const queued = this.#reportAfter(LIMITS.unannouncedWaitMs, {
      type: "waiting",
      turnId: turn.id,
      on: "model",
    });
    const timed = async (): Promise<Result> => {
      clearTimeout(queued);
      const startedAt = Date.now();
      const call = new AbortController();
      const stop = (): void => call.abort(job.signal.reason);
      job.signal.addEventListener("abort", stop);
      const timeOut = (): void => call.abort(new GivenUp(outOfTime(job.settings.limits.turnTimeMs)));
      const deadline = setTimeout(timeOut, this.#remainingMs());
      try {
        return await task(call.signal);
      } finally {
        clearTimeout(deadline);
        job.signal.removeEventListener("abort", stop);
        this.#spentMs += Date.now() - startedAt;
      }
    };
    return model.foreground(timed, job.conversationId, job.signal).finally(() => clearTimeout(queued));
  }

  async #ask(model: ModelQueue, request: ModelRequest, signal: AbortSignal): Promise<ModelReply> {
    const { turn, job } = this;
    const startedAt = Date.now();
    let previewTimer: NodeJS.Timeout | undefined;
    let text = "";
    this.#system = request.system;
    // Whether the provider has searched is known only at the end.
    const mayBeExposed = this.recollection.exposure.length > 0 || request.webSearch;
    const isKnown = job.settings.guard && mayBeExposed ? this.#links() : undefined;
    const shown = (): string => (isKnown ? guardDraft(beforeAnyCall(text), isKnown) : beforeAnyCall(text));
    const onText = (delta: string): void => {
      text += delta;
      job.drafts.set(replyKey(turn), () =>
        previewCitations(shown(), job.current().workingSet.sources, turn.found),
      );
      const waitMs = Math.max(startedAt + WHOLE_ANSWER_MS - Date.now(), FIRST_WORDS_MS);
      previewTimer ??= this.#reportAfter(waitMs, { type: "preview_wanted", turnId: turn.id });
    };
    const payer = { place: turn.place, personId: turn.requester.id };
    return model
      .complete(request, payer, { signal, onText, onEnd: (measured) => this.#calls.push(measured) })
      .finally(() => clearTimeout(previewTimer));
  }

  #links(cited: string[] = []): IsKnown {
    return knownLinks([this.#system, ...cited].join("\n"), this.turn, this.recollection);
  }

  #remainingMs(): number {
    return this.job.settings.limits.turnTimeMs - this.turn.used.modelMs - this.#spentMs;
  }

  /** For news that is nice to have. If it cannot be committed, the work is being aborted anyway. */
  #reportAfter(ms: number, outcome: Outcome): NodeJS.Timeout {
    return setTimeout(() => this.job.report(outcome).catch(() => undefined), ms);
  }
}

/** Throws a `BadSample` for a reply that can be neither shown nor run. */
function checked(reply: ModelReply, { tools }: ModelRequest): ModelReply {
  const { message, truncated } = reply;
  if (truncated) return { ...reply, message: { ...message, text: withoutCutCall(message.text, tools) } };
  if (!message.text.trim() && message.calls.length === 0)
    throw new BadSample("empty", "The reply was empty.");
  return { ...reply, message: withWrittenCalls(message, tools) };
}
