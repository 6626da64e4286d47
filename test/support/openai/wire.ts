import type { Asked, Reply } from "./types.js";

/** A reply with its ids and counts settled. */
export interface Script extends Omit<Reply, "calls"> {
  id: string;
  calls: { id: string; name: string; arguments: string }[];
  inputTokens: number;
}

export function encrypt(reasoning: string): string {
  return Buffer.from(reasoning).toString("base64");
}

export async function* chatEvents(script: Script, { body }: Asked): AsyncGenerator<object | string> {
  const head = { id: `chatcmpl-${script.id}`, object: "chat.completion.chunk", model: body.model };
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason }],
  });

  yield chunk({ role: "assistant", content: "" });
  for (const reasoning_content of halves(script.reasoning)) yield chunk({ reasoning_content });
  let text = "";
  for await (const content of pieces(script)) {
    text += content;
    yield chunk({ content });
  }
  for (const [index, { id, name, arguments: args }] of script.calls.entries()) {
    yield chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    for (const half of halves(args)) yield chunk({ tool_calls: [{ index, function: { arguments: half } }] });
  }
  if (script.end === "cut" || script.end === "stall") return;

  yield chunk({}, script.end ?? (script.calls.length > 0 ? "tool_calls" : "stop"));
  if (body.stream_options?.include_usage) {
    const [prompt_tokens, completion_tokens, total_tokens] = usage(script, text);
    const prompt_tokens_details = { cached_tokens: script.usage?.cached ?? 0 };
    const totals = { prompt_tokens, prompt_tokens_details, completion_tokens, total_tokens };
    yield { ...head, choices: [], usage: totals };
  }
  yield "data: [DONE]\n\n";
}

export async function* responsesEvents(script: Script, { body }: Asked): AsyncGenerator<object> {
  const head = { id: `resp_${script.id}`, object: "response", model: body.model };
  const output: object[] = [];
  let sequence = 0;
  const event = (type: string, fields: object) => ({
    type: `response.${type}`,
    sequence_number: sequence++,
    ...fields,
  });
  const itemEvent = (type: string, fields: object) => event(type, { output_index: output.length, ...fields });
  const done = (item: object) => event("output_item.done", { output_index: output.push(item) - 1, item });

  yield event("created", { response: { ...head, status: "in_progress", output: [] } });
  if (script.reasoning) {
    const item = { type: "reasoning", id: `rs_${script.id}`, summary: [] };
    yield itemEvent("output_item.added", { item });
    yield done({ ...item, encrypted_content: encrypt(script.reasoning) });
  }
  let text = "";
  if (script.text) {
    const item = { type: "message", id: `msg_${script.id}`, role: "assistant" };
    yield itemEvent("output_item.added", { item: { ...item, status: "in_progress", content: [] } });
    for await (const delta of pieces(script)) {
      text += delta;
      yield itemEvent("output_text.delta", { item_id: item.id, content_index: 0, delta });
    }
    yield done({ ...item, status: "completed", content: [{ type: "output_text", text, annotations: [] }] });
  }
  for (const { id, name, arguments: args } of script.calls) {
    const item = { type: "function_call", id: `fc_${id}`, call_id: id, name };
    yield itemEvent("output_item.added", { item: { ...item, status: "in_progress", arguments: "" } });
    for (const delta of halves(args)) {
      yield itemEvent("function_call_arguments.delta", { item_id: item.id, delta });
    }
    yield done({ ...item, status: "completed", arguments: args });
  }
  if (script.end === "cut" || script.end === "stall") return;

  const [input_tokens, output_tokens, total_tokens] = usage(script, text);
  const status = script.end ? "incomplete" : "completed";
  const incomplete_details = script.end ? { reason: "max_output_tokens" } : null;
  const input_tokens_details = { cached_tokens: script.usage?.cached ?? 0 };
  const totals = { input_tokens, input_tokens_details, output_tokens, total_tokens };
  yield event(status, { response: { ...head, status, incomplete_details, output, usage: totals } });
}

function pieces({ text }: Script) {
  return typeof text === "object" ? text : halves(text);
}

/** Two pieces make a client join them, and cost a benchmark little. */
function halves(text = ""): string[] {
  const middle = Math.ceil(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)].filter(Boolean);
}

function usage({ usage: given, tokens, inputTokens, calls }: Script, text: string): number[] {
  if (given) return [given.input, given.output, given.input + given.output];
  const written = text + calls.map((call) => call.name + call.arguments).join("");
  const total = tokens ?? inputTokens + Math.ceil(written.length / 4);
  const input = Math.min(inputTokens, total);
  return [input, total - input, total];
}
