import { onTestFinished } from "vitest";
import { createModel, type ModelOptions } from "../../src/model/index.js";
import type { ModelMessage, ModelRequest, ToolSpec } from "../../src/ports/model.js";
import { type Answer, startOpenAI } from "../support/openai/index.js";

export const APIS = ["chat", "responses"] as const;
export const DONE = "data: [DONE]\n\n";

export const lookup: ToolSpec = {
  name: "lookup",
  description: "Finds an order.",
  parameters: { type: "object", properties: { order: { type: "number" } } },
};

export const user = (text: string): ModelMessage => ({ role: "user", text });
export const result = (callId: string, text = "shipped"): ModelMessage => ({ role: "tool", callId, text });
export const called = (id: string, name = "lookup", args = "{}"): ModelMessage => ({
  role: "assistant",
  text: "",
  calls: [{ id, name, arguments: args }],
});

export const chunk = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});

export const json = (body: unknown, status = 200): Answer => ({
  status,
  headers: { "content-type": "application/json" },
  chunks: [JSON.stringify(body)],
});

export function connect(options: Partial<ModelOptions> & Pick<ModelOptions, "api" | "baseUrl">) {
  const logged: object[] = [];
  const record = (fields: object) => logged.push(fields);
  const log = { debug: record, info: record, warn: record, error: record };
  const model = createModel({ model: "stand-in", idleTimeoutMs: 20_000, log, ...options });
  const deltas: string[] = [];
  const ask = (request: Partial<ModelRequest> = {}, signal = new AbortController().signal) => {
    deltas.length = 0;
    return model.complete(
      { system: "Be brief.", messages: [user("Hi")], tools: [lookup], maxOutputTokens: 1000, ...request },
      { signal, onText: (delta) => deltas.push(delta) },
    );
  };
  /** Asks, stores the reply as JSON, and asks again with a result for each call. */
  const askTwice = async () => {
    const { message } = await ask();
    const results = message.calls.map((call) => result(call.id));
    const messages: ModelMessage[] = [user("Hi"), JSON.parse(JSON.stringify(message)), ...results];
    return { first: message, messages, second: await ask({ messages }) };
  };
  return { ask, askTwice, deltas, logged };
}

export async function setUp(api: ModelOptions["api"], options: Partial<ModelOptions> = {}) {
  const server = await startOpenAI({ contextTokens: 50_000 });
  onTestFinished(() => server.close());
  /** The last answer repeats. */
  const answer = (...answers: [Answer, ...Answer[]]) => {
    const queue = [...answers];
    server.respond = () => queue.shift() ?? answers.at(-1) ?? answers[0];
  };
  const sent = () => {
    const asked = server.requests.at(-1);
    if (!asked) throw new Error("No request has arrived.");
    return asked;
  };
  return { server, answer, sent, ...connect({ api, baseUrl: server.url, ...options }) };
}
