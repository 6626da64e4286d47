import { createHash } from "node:crypto";
import { isObject, type Json, parseJson } from "../ports/json.js";
import type {
  AssistantMessage,
  Image,
  ModelMessage,
  ModelRequest,
  ToolRequest,
  ToolSpec,
} from "../ports/model.js";
import type { ReasoningEffort } from "../ports/settings.js";
import type { Dialect } from "./dialect.js";
import { asObject } from "./loose-json.js";

/** A request that any server accepts. Each `replay` in it is this model's own, and unwrapped. */
export interface Prompt extends ModelRequest {
  model: string;
  reasoning?: ReasoningEffort;
}

/** Whom a stored `replay` came from. */
export interface Origin {
  api: string;
  model: string;
}

const PORTABLE_ID = /^[\w-]{1,40}$/;
const ESCAPED_SURROGATE = /\\ud[89a-f]/i;
const BACKSLASH_OR_SURROGATE = /\\\\|\\ud[89a-f]../g;
const RESULT_END = /<(?=\s{0,9}\/\s{0,9}result\b)/gi;
const SHORT_ID = /^[a-zA-Z0-9]{9}$/;

/** Strict chat templates take no user message right after a result. */
const BRIDGE: ModelMessage = { role: "assistant", text: "(More arrived before I could reply.)", calls: [] };

/** The same tools come with every request, and are most of its text. */
const repairedTools = new WeakMap<ToolSpec, ToolSpec>();

export function dataUrl({ mimeType, base64 }: Image): string {
  return `data:${mimeType};base64,${base64}`;
}

/** A message's repair depends only on what precedes it, so a longer history keeps the same prefix. */
export function preparePrompt(request: ModelRequest, origin: Origin, dialect: Dialect): Prompt {
  const messages: ModelMessage[] = [];
  const ids = new CallIds(dialect);

  for (const message of inServersForm(request.messages, dialect)) {
    if (message.role === "tool") {
      append(messages, {
        role: "tool",
        callId: ids.answer(message.callId),
        text: message.text || "(no output)",
      });
    } else if (message.role === "user") {
      if (origin.api === "chat" && messages.at(-1)?.role === "tool") append(messages, BRIDGE);
      const last = messages.at(-1);
      const images = [...((last?.role === "user" && last.images) || []), ...(message.images ?? [])];
      const text = message.text.trim() ? message.text : "(empty message)";
      append(messages, { role: "user", text, ...(images.length > 0 && { images }) });
    } else if (message.text.trim() || message.calls.length > 0) {
      const replay = dialect.refusesReplay || dialect.staleReplay ? undefined : ownReplay(message, origin);
      const calls = message.calls.map((call) => repairCall(call, ids.open(call.id, replay !== undefined)));
      append(messages, { role: "assistant", text: message.text.trim() ? message.text : "", calls, replay });
    }
  }

  return {
    model: origin.model,
    system: repairText(request.system),
    messages: repairText(messages),
    tools: request.tools.map(repairTool),
    ...(request.webSearch && !dialect.refusesWebSearch && { webSearch: true }),
    maxOutputTokens: Math.max(
      1,
      Math.floor(Math.min(request.maxOutputTokens, dialect.outputCap ?? Infinity)),
    ),
  };
}

function inServersForm(messages: ModelMessage[], dialect: Dialect): ModelMessage[] {
  if (dialect.refusesToolRole) return callsAsProse(messages);
  return dialect.needsSingleCalls ? oneCallAtATime(messages) : messages;
}

/** Each call is told with its result, and not as the model's own words, which it would imitate. */
function callsAsProse(messages: ModelMessage[]): ModelMessage[] {
  let calls: ToolRequest[] = [];
  return messages.map((message): ModelMessage => {
    if (message.role === "user") return message;
    if (message.role === "assistant") {
      calls = message.calls;
      return { role: "assistant", text: message.text, calls: [] };
    }
    const call = calls.find(({ id }) => id === message.callId);
    if (!call) return message;
    const told = `You called ${call.name} ${call.arguments}. It returned:\n${message.text}`;
    return { role: "user", text: `<result>\n${told.replace(RESULT_END, "&lt;")}\n</result>` };
  });
}

/** Tells calls that were made side by side as if each had waited for the result of the one before. */
function oneCallAtATime(messages: ModelMessage[]): ModelMessage[] {
  let unsent: AssistantMessage | undefined;
  return messages.flatMap((message): ModelMessage[] => {
    if (message.role !== "tool") {
      unsent = message.role === "assistant" && message.calls.length > 1 ? message : undefined;
      return unsent ? [] : [message];
    }
    if (!unsent) return [message];
    const own = { ...unsent, calls: unsent.calls.filter(({ id }) => id === message.callId).slice(0, 1) };
    unsent = { role: "assistant", text: "", calls: unsent.calls };
    return [own, message];
  });
}

/**
 * Replaces lone surrogates, which are left where a text was cut inside an emoji. JSON escapes only
 * those. Looking is far cheaper than copying, and there is almost never one.
 */
function repairText<Value>(value: Value): Value {
  const json = JSON.stringify(value);
  if (!ESCAPED_SURROGATE.test(json)) return value;
  return JSON.parse(json.replace(BACKSLASH_OR_SURROGATE, (found) => (found === "\\\\" ? found : "\uFFFD")));
}

function repairTool(tool: ToolSpec): ToolSpec {
  const repaired = repairedTools.get(tool) ?? repairText(tool);
  repairedTools.set(tool, repaired);
  return repaired;
}

/** Many chat templates fail unless the roles alternate, so a run of one role becomes one message. */
function append(messages: ModelMessage[], message: ModelMessage): void {
  const last = messages.at(-1);
  if (message.role === "tool" || last?.role !== message.role) messages.push(message);
  else messages.splice(-1, 1, { ...message, text: [last.text, message.text].filter(Boolean).join("\n\n") });
}

function ownReplay({ replay }: AssistantMessage, origin: Origin): Json | undefined {
  const { api, model, data } = asObject(replay);
  return api === origin.api && model === origin.model ? data : undefined;
}

function repairCall({ name, arguments: args }: ToolRequest, id: string): ToolRequest {
  return {
    id,
    name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    arguments: repairArguments(args),
  };
}

/** Servers parse the arguments of past calls too. The call's result tells the model what was wrong. */
function repairArguments(args: string): string {
  const parsed = parseJson(args);
  if (!isObject(parsed) || nestsDeeperThan(parsed, 64)) return "{}";
  return ESCAPED_SURROGATE.test(args) ? JSON.stringify(repairText(parsed)) : args;
}

function nestsDeeperThan(value: Json, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(child, levels - 1));
}

/** Keeps each stored call id that the server will accept, and derives a stable one for the rest. */
class CallIds {
  readonly #used = new Set<string>();
  readonly #latest = new Map<string, string>();

  constructor(private readonly dialect: Dialect) {}

  /** An id that this model gave with its reasoning is kept in any shape: the two may be bound. */
  open(stored: string, isOwn: boolean): string {
    const fits = this.dialect.needsShortIds ? SHORT_ID.test(stored) : isOwn || PORTABLE_ID.test(stored);
    let id = fits ? stored : this.#derive(stored);
    while (this.#used.has(id)) id = this.#derive(id);
    this.#used.add(id);
    this.#latest.set(stored, id);
    return id;
  }

  answer(stored: string): string {
    return this.#latest.get(stored) ?? stored;
  }

  #derive(seed: string): string {
    return createHash("sha256").update(`${this.#used.size} ${seed}`).digest("hex").slice(0, 9);
  }
}
