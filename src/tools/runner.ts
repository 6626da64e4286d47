import {
  type Attachments,
  type BlobStore,
  blobsOf,
  conversationIdOf,
  LIMITS,
  mayUseTools,
  sharesIn,
} from "../agent/index.js";
import { messageOf, QuotingError } from "../ports/errors.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import { type Exchange, Suspended } from "../ports/suspension.js";
import type { Invocation, RunOptions, ToolResult } from "../ports/tools.js";
import { QUERY_TABLE } from "../tables/names.js";
import { aborted, NO_LONGER_NEEDED } from "../util/async.js";
import { FairQueue } from "../util/fair-queue.js";
import { duration } from "../util/wording.js";
import { asLines } from "./cards/results.js";
import { undoOf } from "./cards/traits.js";
import type { Run } from "./definitions.js";
import { passRateLimits } from "./rate-limits.js";
import type { Entry } from "./registry.js";
import { splitFiles } from "./results/files.js";
import { present } from "./results/present.js";
import { recordsIn } from "./results/records.js";

/** By name, since a bot folder may have installed a copy of Errand of its own. */
const NOTHING_WAS_DONE = ["ToolError", "RefusedError"];

/** Every call runs here, whatever its source: rate limits, concurrency, time-out and the cap on results. */
export class Runner {
  readonly #queue: FairQueue;

  constructor(
    private readonly settings: Settings,
    private readonly store: BlobStore,
    private readonly attachments: Attachments,
    private readonly log: Log,
  ) {
    this.#queue = new FairQueue(settings.limits.toolConcurrency);
  }

  /** The whole result of a read that is for people to see. */
  async read(
    entry: Entry,
    invocation: Invocation,
    { signal, inSlot }: { signal: AbortSignal; inSlot: boolean },
  ): Promise<{ text: string } | { problem: string }> {
    let whole = "";
    const run: Entry["run"] = async (...given) => {
      const { made, rest } = splitFiles((await entry.run(...given)).value);
      whole =
        made.length > 0 && rest === undefined ? made.map(({ name }) => name).join("\n") : resultText(rest);
      return { value: "" };
    };
    const options = { signal, inSlot, begin: async () => true, onLateResult: () => {} };
    const { status, text } = await this.run({ ...entry, run, card: {} }, invocation, options);
    return status === "ok" ? { text: asLines(whole) } : { problem: text };
  }

  async run(
    entry: Entry,
    invocation: Invocation,
    options: RunOptions & { inSlot?: boolean },
  ): Promise<ToolResult> {
    const { signal } = options;
    const refusal = await passRateLimits(this.store, entry.settings, invocation, signal);
    if (refusal) return { status: "rate_limited", text: refusal };
    if (options.inSlot) return this.#execute(entry, invocation, options);

    const queued = setTimeout(() => options.onQueued?.(), LIMITS.unannouncedWaitMs);
    const task = (): Promise<ToolResult> => {
      clearTimeout(queued);
      return this.#execute(entry, invocation, options);
    };
    const claim = { owner: conversationIdOf(invocation.place), server: entry.server ?? invocation.tool };
    return this.#queue.run(task, claim, signal).finally(() => clearTimeout(queued));
  }

  async #execute(
    entry: Entry,
    invocation: Invocation,
    { signal, begin, onLateResult, ask, progress = () => {} }: RunOptions,
  ): Promise<ToolResult> {
    if (signal.aborted || !(await begin())) return { status: "not_started", text: "" };
    const isWrite = entry.traits.effect === "write";
    const abort = new AbortController();
    const timeOut = (): void => abort.abort(new DOMException("The tool timed out.", "TimeoutError"));
    let timer = setTimeout(timeOut, entry.timeoutMs);
    let asking = 0;
    const exchange: Exchange = {
      answer: invocation.answer,
      progress,
      async ask(need) {
        if (!ask || abort.signal.aborted) return { action: "cancel" };
        clearTimeout(timer);
        asking += 1;
        return ask(need).finally(() => {
          if (--asking === 0) timer = setTimeout(timeOut, entry.timeoutMs).unref();
        });
      },
    };
    if (!isWrite) signal.addEventListener("abort", () => abort.abort(NO_LONGER_NEEDED), { once: true });

    const cutShort = aborted(abort.signal);
    const running = this.#attempt(entry, { exchange, ...invocation }, abort.signal);
    const result = await Promise.race([cutShort, running]).finally(() => clearTimeout(timer));
    if (result) return result;
    if (isWrite) void running.then(onLateResult);
    return {
      status: isWrite ? "unknown" : "failed",
      text: `It timed out after ${duration(entry.timeoutMs)}.`,
    };
  }

  #runFor(invocation: Invocation & Pick<Run, "exchange">, resultTokens: number, signal: AbortSignal): Run {
    const { place, workingSet, isSealed } = invocation;
    const blobs = blobsOf(this.store, conversationIdOf(place), isSealed);
    const attachments = workingSet.files.map((file) => {
      const { name, mimeType, bytes } = file;
      return { name, mimeType, bytes, read: () => this.attachments.download(place, file, signal) };
    });
    const mayQuery =
      this.settings.tools.get(QUERY_TABLE)?.enabled !== false &&
      mayUseTools(this.settings, invocation.requester);
    return { resultTokens, blobs, attachments, mayQuery, ...invocation };
  }

  /** Never rejects: whatever the tool does becomes a result. */
  async #attempt(
    entry: Entry,
    invocation: Invocation & Pick<Run, "exchange">,
    signal: AbortSignal,
  ): Promise<ToolResult> {
    const resultTokens = sharesIn(this.settings, invocation.place).toolResult;
    const { trusted, account } = entry.traits;
    const source = entry.sourceOf?.(invocation.args) ?? `the result of ${invocation.tool}`;
    const outside = trusted ? undefined : [source];
    const run = { ...this.#runFor(invocation, resultTokens, signal), outside };
    try {
      const { value, ...effects } = await entry.run(run, signal);
      const { made, rest } = splitFiles(value);
      const text = made.length > 0 && rest === undefined ? "" : resultText(rest);
      const undo = entry.traits.effect === "write" && undoOf(entry.card, invocation.args, value, text);
      // Not of a write, whose outcome must not wait for it.
      const mayBeTable =
        run.mayQuery && entry.traits.effect === "read" && (entry.tier === "team" || entry.tier === "outside");
      const records = mayBeTable ? await recordsIn(text, run, signal) : undefined;
      const presented = await present(
        { text, records, made: invocation.isHelper ? [] : made, effects: { outside, ...effects } },
        run,
      );
      return { status: "ok", ...presented, ...(undo && { undo }) };
    } catch (error) {
      if (error instanceof Suspended) return { status: "suspended", text: error.message, need: error.need };
      const quoted = error instanceof QuotingError && error.outside.length > 0 ? error.outside : outside;
      const { text, workingSet } = await present(
        { text: messageOf(error), made: [], effects: { outside: quoted } },
        run,
      );
      const name = error instanceof Error ? error.name : "thrown";
      if (NOTHING_WAS_DONE.includes(name)) return { status: "failed", text, outside: quoted, workingSet };
      const fields = { tool: invocation.tool, call: invocation.callId };
      if (!signal.aborted) this.log.warn({ ...fields, code: name }, "tool threw");
      // The message may quote the arguments, so it is logged at debug level only, and never from a person's own account.
      if (!account) this.log.debug({ ...fields, err: error }, "tool error");
      return {
        status: entry.traits.effect === "write" ? "unknown" : "failed",
        text: `It failed: ${text}`,
        outside,
      };
    }
  }
}

function resultText(value: unknown): string {
  if (typeof value === "string") return value || "(empty)";
  try {
    return (
      JSON.stringify(value, (_key, item: unknown) => (typeof item === "bigint" ? item.toString() : item)) ??
      "Done."
    );
  } catch {
    // The call itself succeeded, which matters more than its result.
    return "Done, but its result cannot be written as JSON.";
  }
}
