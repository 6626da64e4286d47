import PQueue from "p-queue";
import { clipToTokens, sharesOf } from "../agent/memory/tokens.js";
import { messageOf } from "../agent/ports/errors.js";
import type { Log } from "../agent/ports/log.js";
import type { Settings } from "../agent/ports/settings.js";
import type { Store } from "../agent/ports/store.js";
import type { Invocation, RunOptions, Scope, Toolbox, ToolResult } from "../agent/ports/tools.js";
import { aborted } from "../agent/waiting.js";
import { clip, duration } from "../agent/wording.js";
import { checkArguments } from "./arguments.js";
import { askUser } from "./builtin/ask-user.js";
import { factTools } from "./builtin/facts.js";
import type { Tool } from "./define-tool.js";
import { passRateLimits } from "./rate-limits.js";
import { buildRegistry, type Entry } from "./registry.js";

/** The one runner: every call, from the model or from `run`, is checked and limited here. */
export function createToolbox(options: {
  tools: Tool[];
  settings: Settings;
  store: Pick<Store, "count" | "readJournal">;
  log: Log;
}): Toolbox {
  const { tools, settings, store, log } = options;
  const registry = buildRegistry(tools, [askUser, ...factTools(store, settings)], settings);
  const queue = new PQueue({ concurrency: settings.limits.toolConcurrency });
  const resultTokens = sharesOf(settings.model.contextTokens).toolResult;

  function entriesFor(scope: Scope): Entry[] {
    if (scope.requester.guest && !settings.access.guestTools) return [];
    return [...registry.values()].filter((entry) => entry.isOffered(scope));
  }

  const find = (name: string, scope: Scope): Entry | undefined =>
    entriesFor(scope).find(({ spec }) => spec.name === name);

  /** Never rejects: whatever the tool does becomes a result. */
  async function attempt(entry: Entry, invocation: Invocation, signal: AbortSignal): Promise<ToolResult> {
    try {
      const { value, memory } = await entry.run(invocation, signal);
      return { status: "ok", text: clipToTokens(asText(value), resultTokens), memory };
    } catch (error) {
      const text = clipToTokens(messageOf(error), resultTokens);
      // By name, since a bot folder may have installed a copy of Errand of its own.
      if (error instanceof Error && error.name === "ToolError") return { status: "failed", text };
      // The message may quote the arguments, so it is logged at debug level only.
      const fields = { tool: invocation.tool, call: invocation.callId };
      if (!signal.aborted)
        log.warn({ ...fields, code: error instanceof Error ? error.name : "thrown" }, "tool threw");
      log.debug({ ...fields, err: error }, "tool error");
      return { status: entry.traits.effect === "write" ? "unknown" : "failed", text: `It failed: ${text}` };
    }
  }

  async function execute(
    entry: Entry,
    invocation: Invocation,
    { signal, begin, onLateResult }: RunOptions,
  ): Promise<ToolResult> {
    if (signal.aborted || !(await begin())) return { status: "not_started", text: "" };
    const isWrite = entry.traits.effect === "write";
    const abort = new AbortController();
    const timer = setTimeout(
      () => abort.abort(new DOMException("The tool timed out.", "TimeoutError")),
      entry.timeoutMs,
    );
    if (!isWrite) signal.addEventListener("abort", () => abort.abort(), { once: true });

    const cutShort = aborted(abort.signal);
    const running = attempt(entry, invocation, abort.signal);
    const result = await Promise.race([cutShort, running]).finally(() => clearTimeout(timer));
    if (result) return result;
    if (isWrite) void running.then(onLateResult);
    return {
      status: isWrite ? "unknown" : "failed",
      text: `It timed out after ${duration(entry.timeoutMs)}.`,
    };
  }

  return {
    offer: (scope) => entriesFor(scope).map(({ spec }) => spec),
    traits: (name) => registry.get(name)?.traits,

    async check(name, json, scope) {
      const entry = find(name, scope);
      if (entry) return checkArguments(entry, json);
      const names = entriesFor(scope).map(({ spec }) => spec.name);
      return {
        problem: `There is no tool "${clip(name, 64)}" here. Available: ${clip(names.join(", "), 1000) || "none"}.`,
      };
    },

    async run(invocation, runOptions) {
      const { signal } = runOptions;
      const entry = find(invocation.tool, invocation);
      if (entry?.traits.fingerprint !== invocation.fingerprint) {
        return { status: "failed", text: "Not run: the tool has changed, or is no longer available here." };
      }
      const refusal = await passRateLimits(store, entry.settings, invocation, signal);
      if (refusal) return { status: "rate_limited", text: refusal };

      // The signal may take the call out of the queue, but must not abandon a write that has begun.
      const queued = new AbortController();
      const leave = (): void => queued.abort();
      signal.addEventListener("abort", leave);
      const task = (): Promise<ToolResult> => {
        signal.removeEventListener("abort", leave);
        return execute(entry, invocation, runOptions);
      };
      return queue.add(task, { signal: queued.signal });
    },
  };
}

function asText(value: unknown): string {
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
