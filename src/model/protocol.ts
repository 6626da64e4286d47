import type { JsonObject } from "../agent/ports/json.js";
import type { ToolRequest } from "../agent/ports/model.js";
import type { Dialect } from "./dialect.js";
import { asNumber, asObject } from "./loose-json.js";
import type { Prompt } from "./prompt.js";

/** What differs between Chat Completions and Responses. */
export interface Protocol {
  path: string;
  body(prompt: Prompt, dialect: Dialect): object;
  reader(onText: (delta: string) => void): ReplyReader;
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
  tokens: number | undefined;
  replay: JsonObject | undefined;
}

/** Servers that do not count report zeros, which must not pass for a free reply. */
export function totalTokens(usage: unknown): number | undefined {
  const counts = asObject(usage);
  const input = asNumber(counts.input_tokens ?? counts.prompt_tokens) ?? 0;
  const output = asNumber(counts.output_tokens ?? counts.completion_tokens) ?? 0;
  return Math.max(asNumber(counts.total_tokens) ?? 0, input + output) || undefined;
}
