import { isObject, type Json, type JsonObject } from "../../ports/json.js";
import { BadSample, ModelError, type ModelFailure } from "../../ports/model.js";
import { ErrorResponse } from "../error-response.js";
import { asJsonText, asObject, asObjects, asText } from "../loose-json.js";
import {
  type Counts,
  type Listener,
  type Outcome,
  type ReplyReader,
  readUsage,
  type ServerEvent,
} from "../protocol.js";
import { CallAssembler } from "./calls.js";

const FAILED_FINISHES = new Map<string, ModelFailure>([
  ["content_filter", "filtered"],
  ["error", "server_error"],
  ["insufficient_system_resource", "server_error"],
  ["abort", "cut_off"],
]);

export class ChatReader implements ReplyReader {
  progress: ReplyReader["progress"] = "open";

  readonly #assembler = new CallAssembler();
  /** The provider's own fields on the message. */
  readonly #fields: JsonObject = {};
  readonly #details: JsonObject[] = [];
  #streamed = false;
  #truncated = false;
  #usage: Counts | undefined;

  constructor(private readonly listener: Listener) {}

  take(event: ServerEvent): void {
    if (event === "done") this.progress = "closed";
    else this.#takeChunk(event);
  }

  finish(): Outcome {
    const { calls } = this.#assembler;
    const fields = { ...this.#fields, ...(this.#details.length > 0 && { reasoning_details: this.#details }) };
    const callExtras = calls.map((call) => call.extra ?? null);
    const hasReplay = Object.keys(fields).length > 0 || callExtras.some(Boolean);
    return {
      calls,
      truncated: this.#truncated,
      usage: this.#usage,
      replay: hasReplay ? { fields, callExtras } : undefined,
    };
  }

  #takeChunk(chunk: JsonObject): void {
    this.#usage = readUsage(chunk.usage) ?? this.#usage;
    const [choice] = asObjects(chunk.choices);
    if (!choice) return;
    if (choice.error) throw new ErrorResponse(choice);

    const reason = asText(choice.finish_reason);
    if (/malformed_function_call/i.test(reason + asText(choice.native_finish_reason))) {
      throw new BadSample("malformed_call", "The server could not read the model's call.");
    }
    const failure = FAILED_FINISHES.get(reason);
    if (failure) throw new ModelError(failure, `The server ended the reply with "${reason}".`);
    this.#truncated ||= reason === "length" || reason === "model_length";
    if (reason) this.progress = "answered";

    this.#streamed ||= isObject(choice.delta);
    if (isObject(choice.delta)) this.#takeDelta(choice.delta);
    else if (isObject(choice.message) && !this.#streamed) this.#takeWhole(choice.message);
  }

  #takeWhole(message: JsonObject): void {
    const calls = asObjects(message.tool_calls).map((call, index) => ({ ...call, index }));
    this.#takeDelta({ ...message, tool_calls: calls });
    this.progress = "closed";
  }

  #takeDelta(delta: JsonObject): void {
    for (const field of ["reasoning_content", "reasoning"]) {
      if (asText(delta[field])) this.#fields[field] = asText(this.#fields[field]) + asText(delta[field]);
    }
    if (delta.extra_content) this.#fields.extra_content = delta.extra_content;
    for (const detail of asObjects(delta.reasoning_details)) this.#takeDetail(detail);
    for (const call of asObjects(delta.tool_calls)) this.#assembler.add(call);
    if (isObject(delta.function_call)) this.#assembler.add({ function: delta.function_call });
    this.listener.unseen(unseenText(delta));
    this.listener.text(visibleText(delta.content) + asText(delta.refusal));
  }

  /** OpenRouter streams a block of reasoning in pieces, its signature last, and wants it back whole. */
  #takeDetail(detail: JsonObject): void {
    const last = this.#details.at(-1);
    const continues = last && last.type === detail.type && last.index === detail.index && !last.signature;
    if (!continues || detail.data) {
      this.#details.push(detail);
      return;
    }
    for (const [key, value] of Object.entries(detail)) {
      if (key === "text" || key === "summary") last[key] = asText(last[key]) + asText(value);
      else last[key] ||= value;
    }
  }
}

/** A server may send the same reasoning under several names, so only the first counts. */
function unseenText(delta: JsonObject): string {
  const { reasoning_content, reasoning, reasoning_details, content, tool_calls, function_call } = delta;
  const parts = [
    ...asObjects(reasoning_details),
    ...asObjects(content).flatMap(({ thinking }) => asObjects(thinking)),
  ];
  const thought =
    asText(reasoning_content) || asText(reasoning) || parts.map(({ text }) => asText(text)).join("");
  const calls = [...asObjects(tool_calls).map((call) => call.function), function_call].map(asObject);
  return thought + calls.map((call) => asText(call.name) + asJsonText(call.arguments)).join("");
}

/** Mistral's reasoning models send a list of thinking and text parts. */
function visibleText(content: Json | undefined): string {
  if (!Array.isArray(content)) return asText(content);
  const parts = content.map(asObject).filter((part) => part.type === "text");
  return parts.map((part) => asText(part.text)).join("");
}
