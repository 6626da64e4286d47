import type { JsonObject } from "../ports/json.js";
import type { ModelReply, ToolRequest } from "../ports/model.js";
import type { Dialect } from "./dialect.js";
import { asNumber, asObject } from "./loose-json.js";
import type { Prompt } from "./prompt.js";

/** What differs between Chat Completions and Responses. */
export interface Protocol {
  path: string;
  body(prompt: Prompt, dialect: Dialect): object;
  reader(listener: Listener): ReplyReader;
}

export interface Listener {
  text(delta: string): void;
  /** Reasoning, and calls. */
  unseen(delta: string): void;
}

/** An event, a whole reply that was not streamed, or the `[DONE]` marker. */
export type ServerEvent = JsonObject | "done";

export interface EventReader {
  /** Throws if the event reports a failure. */
  take(event: ServerEvent): void;
  /** `answered`: the reply is whole, though its usage may follow. `closed`: nothing follows. */
  readonly progress: "open" | "answered" | "closed";
}

export interface ReplyReader extends EventReader {
  finish(): Outcome;
}

/** All of a reply but its text, as the server sent it: ids may be empty or repeated. */
export interface Outcome {
  calls: ToolRequest[];
  truncated: boolean;
  usage: Counts | undefined;
  replay: JsonObject | undefined;
  webSources?: string[];
}

export type Counts = Pick<ModelReply, "tokens" | "usage">;

/** Servers that do not count report zeros, which must not pass for a free reply. */
export function readUsage(reported: unknown): Counts | undefined {
  const counts = asObject(reported);
  const input = asNumber(counts.input_tokens ?? counts.prompt_tokens) ?? 0;
  const output = asNumber(counts.output_tokens ?? counts.completion_tokens) ?? 0;
  const details = asObject(counts.input_tokens_details ?? counts.prompt_tokens_details);
  const cached = asNumber(details.cached_tokens ?? counts.prompt_cache_hit_tokens) ?? 0;
  const tokens = Math.max(asNumber(counts.total_tokens) ?? 0, input + output);
  if (input <= 0) return tokens > 0 ? { tokens } : undefined;
  // Gemini counts reasoning only in the total.
  return {
    tokens,
    usage: { input, cachedInput: Math.min(Math.max(cached, 0), input), output: Math.max(tokens - input, 0) },
  };
}
