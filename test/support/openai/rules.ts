import { functionTools, promptTokens } from "./read.js";
import type { Asked, AskedMessage, Refusal, Schema } from "./types.js";
import { encrypt } from "./wire.js";

const NAME = /^[\w-]{1,64}$/;
const MAX_CALL_ID = { chat: 40, responses: 64 };

export interface Rules {
  contextTokens: number;
  /** By call id. */
  reasoning: Map<string, string>;
}

/** The first reason to answer 400, if there is one. */
export function findViolation(asked: Asked, rules: Rules): Refusal["error"] | undefined {
  const type = "invalid_request_error";
  const [message] = [
    ...parameterFaults(asked),
    ...imageFaults(asked),
    ...toolFaults(asked),
    ...historyFaults(asked),
    ...replayFaults(asked, rules),
  ];
  if (message) return { type, message };

  const tokens = promptTokens(asked) + (outputLimit(asked) ?? 0);
  if (tokens <= rules.contextTokens) return undefined;
  return {
    type,
    code: "context_length_exceeded",
    message: `This model's maximum context length is ${rules.contextTokens} tokens, not ${tokens}.`,
  };
}

const MUST_ALTERNATE =
  "After the optional system message, conversation roles must alternate user/assistant/user/assistant/...";

/** What each family's chat template raises, as llama-server runs it. */
const TEMPLATES = {
  lenient: [],
  /** Ministral's and Gemma 3's too. */
  mistral: [alternation],
  "mistral-nemo": [alternation, shortIds],
  "llama-3": [singleCalls],
  "gemma-2": [alternation, noToolRole],
} satisfies Record<string, ((messages: AskedMessage[]) => string | false)[]>;

export type Template = keyof typeof TEMPLATES;

/** The first reason to answer 500, if there is one. */
export function findTemplateError(
  { api, messages }: Asked,
  template: Template,
): Refusal["error"] | undefined {
  const raised = api === "chat" && TEMPLATES[template].map((rule) => rule(messages)).find(Boolean);
  return raised ? { type: "server_error", message: `Jinja Exception: ${raised}` } : undefined;
}

function alternation(messages: AskedMessage[]) {
  const counted = messages.filter(({ role, calls }) => role !== "tool" && !calls);
  return counted.some(({ role }, index) => (role === "user") !== (index % 2 === 0)) && MUST_ALTERNATE;
}

function noToolRole(messages: AskedMessage[]) {
  return messages.some(({ role }) => role === "tool") && MUST_ALTERNATE;
}

function shortIds(messages: AskedMessage[]) {
  const ids = messages.flatMap(({ calls = [] }) => calls.map(({ id }) => id));
  return (
    ids.some((id) => !/^[a-z\d]{9}$/i.test(id)) &&
    "Tool call IDs should be alphanumeric strings with length 9!"
  );
}

function singleCalls(messages: AskedMessage[]) {
  return (
    messages.some(({ calls = [] }) => calls.length > 1) &&
    "This model only supports single tool-calls at once!"
  );
}

function outputLimit({ api, body }: Asked) {
  return api === "chat" ? (body.max_completion_tokens ?? body.max_tokens) : body.max_output_tokens;
}

function* parameterFaults(asked: Asked) {
  const { api, body, system, messages } = asked;
  if (!body.model) yield "A model is required.";
  if (messages.length === 0) yield "The conversation is empty.";
  const limit = outputLimit(asked);
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= (api === "chat" ? 1 : 16))) {
    yield `Invalid output limit: ${limit}.`;
  }
  if ([system, ...messages.map(({ text }) => text)].some((text) => /\p{Surrogate}/u.test(text))) {
    yield "The body is not valid Unicode.";
  }
}

function* imageFaults({ api, body, messages }: Asked) {
  const types = api === "chat" ? ["text", "image_url"] : ["input_text", "input_image"];
  for (const { role, content } of body.messages ?? body.input ?? []) {
    for (const { type = "", image_url } of role === "user" && Array.isArray(content) ? content : []) {
      if (!types.includes(type)) yield `Invalid content type '${type}'.`;
      if (image_url && typeof image_url !== (api === "chat" ? "object" : "string")) {
        yield "Invalid 'image_url'.";
      }
    }
  }
  for (const image of messages.flatMap(({ images = [] }) => images)) {
    if (!/^data:image\/(png|jpeg|gif|webp);base64,./.test(image)) yield "You uploaded an unsupported image.";
  }
}

function* toolFaults({ api, body, tools }: Asked) {
  if (body.tools?.length === 0) yield "Invalid 'tools': empty array.";
  if (api === "chat" && tools.length > 128) yield "Invalid 'tools': more than 128.";
  if (new Set(tools).size < tools.length) yield "Invalid 'tools': a name is repeated.";
  if (api === "chat" && body.tools?.some(({ type }) => type === "web_search")) yield "Invalid tool type.";
  for (const tool of functionTools(body)) {
    const { name = "", parameters = {} } = (api === "chat" ? tool.function : tool) ?? {};
    if (!NAME.test(name)) yield `Invalid tool name '${name}'.`;
    const invalid = `Invalid schema for function '${name}':`;
    if (parameters.type !== "object") yield `${invalid} it must be of type object.`;
    if (!parameters.properties) yield `${invalid} object schema missing properties.`;
    for (const keyword of ["oneOf", "anyOf", "allOf", "enum", "not"]) {
      if (keyword in parameters) yield `${invalid} ${keyword} at the top level.`;
    }
    if (lacksItems(parameters)) yield `${invalid} array schema missing items.`;
  }
}

function lacksItems(schema: Schema): boolean {
  if ([schema.type].flat().includes("array") && schema.items === undefined) return true;
  const named = [schema.properties, schema.$defs, schema.definitions].flatMap((group) =>
    Object.values(group ?? {}),
  );
  return [...named, schema.items, schema.additionalProperties, schema.anyOf, schema.oneOf, schema.allOf]
    .flat()
    .some((child) => isObject(child) && lacksItems(child));
}

function* historyFaults({ api, messages }: Asked) {
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const { role, text, calls, callId = "" } of messages) {
    if (role === "tool") {
      if (!open.delete(callId)) yield `The result for '${callId}' answers no open call.`;
      continue;
    }
    if (open.size > 0) break;
    if (calls?.length === 0) yield "Invalid 'tool_calls': empty array.";
    if (!text && !calls) yield `Empty ${role} message.`;
    for (const { id, name, arguments: args } of calls ?? []) {
      if (!id || id.length > MAX_CALL_ID[api]) yield `Invalid call id '${id}'.`;
      if (seen.has(id)) yield `Duplicate call id '${id}'.`;
      if (!NAME.test(name)) yield `Invalid name '${name}' in call '${id}'.`;
      if (!holdsObject(args)) yield `The arguments of call '${id}' are not a JSON object.`;
      seen.add(id);
      open.add(id);
    }
  }
  if (open.size > 0) yield `No result follows these calls: ${[...open].join(", ")}.`;
}

function* replayFaults({ api, body }: Asked, { reasoning }: Rules) {
  const missing = (id: string) => `Call '${id}' came back without its reasoning.`;
  if (api === "chat") {
    for (const { tool_calls = [], reasoning_content } of body.messages ?? []) {
      for (const { id } of tool_calls) {
        if (reasoning.has(id) && reasoning.get(id) !== reasoning_content) yield missing(id);
      }
    }
    return;
  }
  const items = body.input ?? [];
  let replayed: string | undefined;
  for (const [index, { type, role, content, call_id = "", encrypted_content }] of items.entries()) {
    if (type === "reasoning") {
      replayed = encrypted_content;
      const next = items[index + 1];
      if (!replayed && !content && body.store === false) {
        yield "A reasoning item was neither stored nor sent.";
      }
      if (
        !["function_call", "reasoning", "web_search_call"].includes(next?.type ?? "") &&
        next?.role !== "assistant"
      ) {
        yield "A reasoning item lacks its following item.";
      }
    } else if (type === "function_call") {
      const thought = reasoning.get(call_id);
      if (thought && encrypt(thought) !== replayed) yield missing(call_id);
    } else if (role !== "assistant") {
      replayed = undefined;
    }
  }
}

function holdsObject(json: string): boolean {
  try {
    return isObject(JSON.parse(json));
  } catch {
    return false;
  }
}

function isObject(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
