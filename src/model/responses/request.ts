import type { ResponseCreateParams } from "openai/resources/responses/responses";
import type { JsonObject } from "../../ports/json.js";
import type { AssistantMessage, ModelMessage } from "../../ports/model.js";
import type { Dialect } from "../dialect.js";
import { asObject, asObjects } from "../loose-json.js";
import { dataUrl, type Prompt } from "../prompt.js";

const MIN_OUTPUT_TOKENS = 16;

/** Replayed items are the server's own, so they are not held to the SDK's types. */
type Body = Omit<ResponseCreateParams, "input" | "tools"> & { input: JsonObject[]; tools?: JsonObject[] };

export function responsesBody(prompt: Prompt, dialect: Dialect): Body {
  const { model, system, messages, tools, maxOutputTokens, webSearch, reasoning } = prompt;
  const offered: JsonObject[] = tools.map(({ name, description, parameters }) => ({
    type: "function",
    name,
    description,
    parameters,
    // Left out, it defaults to true, and optional arguments become required.
    ...(!dialect.refusesStrict && { strict: false }),
  }));
  if (webSearch) offered.push({ type: "web_search" });
  // What changes comes last.
  return {
    model,
    ...(!dialect.refusesStream && { stream: true }),
    ...(!dialect.refusesStore && { store: false }),
    ...(!dialect.refusesInclude && { include: ["reasoning.encrypted_content"] }),
    ...(reasoning && !dialect.refusesEffort && { reasoning: { effort: reasoning } }),
    ...(offered.length > 0 && { tools: offered }),
    ...(system && { instructions: system }),
    input: messages.flatMap(toItems),
    max_output_tokens: Math.max(maxOutputTokens, MIN_OUTPUT_TOKENS),
  };
}

function toItems(message: ModelMessage): JsonObject[] {
  if (message.role === "assistant") return toAssistantItems(message);
  if (message.role === "tool") {
    return [{ type: "function_call_output", call_id: message.callId, output: message.text }];
  }
  const { text, images } = message;
  const parts = images?.map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }));
  return [
    { type: "message", role: "user", content: parts ? [{ type: "input_text", text }, ...parts] : text },
  ];
}

/**
 * Fills the reply's outline with the stored text and calls. Reasoning is refused without the very item
 * that followed it, so it is sent only when that item is.
 */
function toAssistantItems({ text, calls, replay }: AssistantMessage): JsonObject[] {
  const texts: JsonObject[] = text ? [{ type: "message", role: "assistant", content: text }] : [];
  const functionCalls: JsonObject[] = calls.map(({ id, name, arguments: args }) => ({
    type: "function_call",
    call_id: id,
    name,
    arguments: args,
  }));

  const items: JsonObject[] = [];
  let reasoning: JsonObject[] = [];
  for (const slot of asObjects(asObject(replay).outline)) {
    if (slot.type === "reasoning") {
      reasoning.push(slot);
      continue;
    }
    const item =
      slot.type === "web_search_call" ? slot : (slot.type === "message" ? texts : functionCalls).shift();
    if (item) items.push(...reasoning, fill(slot, item));
    reasoning = [];
  }
  return [...texts, ...items, ...functionCalls];
}

/** With an id, a message must have the form in which it was output. */
function fill(slot: JsonObject, item: JsonObject): JsonObject {
  if (slot.type !== "message" || !slot.id) return { ...item, ...slot };
  const content = [{ type: "output_text", text: item.content ?? "", annotations: [] }];
  return { ...item, ...slot, status: "completed", content };
}
