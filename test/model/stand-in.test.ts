import { expect, it } from "vitest";
import { setUp } from "./harness.js";

const hi = { role: "user", content: "Hi" };
const call = (id: string) => ({ id, function: { name: "f", arguments: "{}" } });
const calls = (...ids: string[]) => ({ role: "assistant", tool_calls: ids.map(call) });
const result = (id: string) => ({ role: "tool", tool_call_id: id, content: "x" });
const tool = (name: string, parameters: object) => ({ tools: [{ function: { name, parameters } }] });
const item = { type: "function_call", call_id: "a", name: "f", arguments: "{}" };

// Other suites take an empty `violations` as proof, so the stand-in must be shown to notice.
it.each([
  [/No result follows/, { messages: [hi, calls("a"), hi, result("a")] }],
  [/answers no open call/, { messages: [hi, calls("a"), result("a"), result("a")] }],
  [/Duplicate call id/, { messages: [hi, calls("a"), result("a"), calls("a"), result("a")] }],
  [/empty array/, { tools: [] }],
  [/Invalid tool name/, tool("a.b", { type: "object", properties: {} })],
  [/missing properties/, tool("f", { type: "object" })],
  [/missing items/, tool("f", { type: "object", properties: { list: { anyOf: [{ type: "array" }] } } })],
  [/not valid Unicode/, { messages: [{ ...hi, content: "\ud83d" }] }],
  [/maximum context length/, { max_tokens: 50_000 }],
  [/No result follows/, { input: [hi, item] }],
  [/answers no open call/, { input: [hi, { type: "function_call_output", call_id: "a", output: "x" }] }],
  [/lacks its following item/, { input: [hi, { type: "reasoning", encrypted_content: "x" }, hi] }],
])("the stand-in refuses with %s (%#)", async (violation, body) => {
  const { server } = await setUp("chat");
  const response = await fetch(`${server.url}/${"input" in body ? "responses" : "chat/completions"}`, {
    method: "POST",
    body: JSON.stringify({ model: "m", messages: [hi], ...body }),
  });
  expect(response.status).toBe(400);
  expect(server.violations).toEqual([expect.stringMatching(violation)]);
});

it.each([
  ["mistral", /must alternate/, [hi, calls("a"), result("a"), hi]],
  ["mistral-nemo", /length 9/, [hi, calls("a"), result("a")]],
  ["llama-3", /single tool-calls/, [hi, calls("a", "b"), result("a"), result("b")]],
  ["gemma-2", /must alternate/, [hi, calls("a"), result("a")]],
] as const)("the stand-in raises what the %s template does", async (template, raised, messages) => {
  const { server } = await setUp("chat");
  server.template = template;
  const body = JSON.stringify({ model: "m", messages });
  expect((await fetch(`${server.url}/chat/completions`, { method: "POST", body })).status).toBe(500);
  expect(server.violations).toEqual([expect.stringMatching(raised)]);
});
