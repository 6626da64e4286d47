import type { ModelMessage, ModelRequest, ToolSpec } from "../../ports/model.js";
import type { ModelSettings } from "../../ports/settings.js";
import { headOf } from "../../util/text.js";

type Share =
  | "reply"
  | "history"
  | "exchanges"
  | "earlierThread"
  | "toolResult"
  | "facts"
  | "summary"
  | "summaryInput"
  | "tools"
  | "skills"
  | "guides";

export type Shares = Record<Share, number>;
export type ContextSize = Pick<ModelSettings, "contextTokens" | "maxOutputTokens">;

/** The shares of `model.contextTokens`. Large contexts are capped, since every token is paid for. */
export function sharesOf({ contextTokens, maxOutputTokens }: ContextSize): Shares {
  const share = (divisor: number, cap = Number.POSITIVE_INFINITY): number =>
    Math.min(Math.floor(contextTokens / divisor), cap);
  return {
    reply: maxOutputTokens ? share(2, maxOutputTokens) : share(4, 16_000),
    /** A conversation's history is summarised when it outgrows this. */
    history: share(4),
    /** Likewise a channel's exchanges. */
    exchanges: share(6, 6000),
    earlierThread: share(6, 12_000),
    toolResult: share(8, 8000),
    facts: share(16, 4000),
    summary: share(20, 1000),
    /** Past this, the model is shown a core set of tools and a search. */
    tools: share(2.5, 12_000),
    skills: share(16, 4000),
    /** What tool servers say of their own use. */
    guides: share(16, 2000),
    summaryInput: Math.min(share(2), share(1.25) - (maxOutputTokens ?? 0)),
  };
}

const MESSAGE_OVERHEAD = 8;
export const IMAGE_TOKENS = 1200;

/**
 * Errs high, because the tokeniser is unknown and some servers cut a long prompt in silence. Digits,
 * punctuation and other scripts take far more tokens than English letters do.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (let index = 0; index < text.length; index++) tokens += costOf(text.charCodeAt(index));
  return Math.ceil(tokens);
}

function costOf(unit: number): number {
  if (unit >= 0x800) return 1.5;
  if (unit >= 0x80) return 0.75;
  if (unit === 32 || (unit >= 97 && unit <= 122)) return 0.28;
  return unit >= 48 && unit <= 57 ? 1 : 0.6;
}

export function messageTokens(messages: ModelMessage[]): number {
  return sum(messages, (message) => {
    const hasExtras = message.role === "assistant" && (message.calls.length > 0 || message.replay);
    const extras = hasExtras ? JSON.stringify([message.calls, message.replay]) : "";
    const images = message.role === "user" ? (message.images?.length ?? 0) : 0;
    return MESSAGE_OVERHEAD + estimateTokens(message.text) + estimateTokens(extras) + images * IMAGE_TOKENS;
  });
}

const knownToolTokens = new WeakMap<ToolSpec, number>();

/** Remembered, since every request offers much the same tools, and they are most of a short one. */
export function toolTokens(spec: ToolSpec): number {
  const tokens = knownToolTokens.get(spec) ?? estimateTokens(`${JSON.stringify(spec)},`);
  knownToolTokens.set(spec, tokens);
  return tokens;
}

export function requestTokens({ system, tools, messages }: Omit<ModelRequest, "maxOutputTokens">): number {
  return MESSAGE_OVERHEAD + estimateTokens(system) + sum(tools, toolTokens) + messageTokens(messages);
}

export function clipToTokens(text: string, tokens: number): string {
  const marker = (length: number): string => `\n[${length} more characters were cut]`;
  const room = tokens - estimateTokens(marker(text.length));
  let used = 0;
  let end = 0;
  for (let index = 0; index < text.length; index++) {
    used += costOf(text.charCodeAt(index));
    if (used <= room) end = index + 1;
    if (used > tokens) return headOf(text, end) + marker(text.length - end);
  }
  return text;
}

/** Consecutive parts of at most `tokens` each, cut at a line's end where there is one. */
export function splitByTokens(text: string, tokens: number): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; ) {
    let end = start;
    for (let used = 0; end < text.length && used < tokens - 2; end++) used += costOf(text.charCodeAt(end));
    const lineEnd = start + text.slice(start, end).lastIndexOf("\n") + 1;
    if (end < text.length && lineEnd > (start + end) / 2) end = lineEnd;
    if (/[\ud800-\udbff]/.test(text.charAt(end - 1))) end++;
    parts.push(text.slice(start, end));
    start = end;
  }
  return parts;
}

/** The longest run at the end of `items` that costs no more than `tokens`. */
export function newestThatFit<Item>(items: Item[], tokens: number, cost: (item: Item) => number): Item[] {
  let left = tokens;
  const lastLeftOut = items.findLastIndex((item) => {
    left -= cost(item);
    return left < 0;
  });
  return items.slice(lastLeftOut + 1);
}

export function sum<Item>(items: Item[], cost: (item: Item) => number): number {
  return items.reduce((total, item) => total + cost(item), 0);
}
