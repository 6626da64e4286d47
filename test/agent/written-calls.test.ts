import { expect, it } from "vitest";
import { beforeAnyCall, withoutCutCall, withWrittenCalls } from "../../src/agent/models/written-calls.js";
import { BadSample, type ToolRequest } from "../../src/ports/model.js";

const TOOLS = [{ name: "lookup", description: "", parameters: {} }];
const JSON_CALL = '{"name": "lookup", "arguments": {"order": 7}}';
const TAGGED = `<tool_call>${JSON_CALL}</tool_call>`;
const read = (text: string, calls: ToolRequest[] = [], tools = TOOLS) =>
  withWrittenCalls({ role: "assistant", text, calls }, tools);
const previews = (text: string) => [...text].map((_, end) => beforeAnyCall(text.slice(0, end + 1))).join("");

it.each([
  [TAGGED, 1],
  [`${TAGGED}\n${TAGGED}`, 2],
  [`<tool_call>\n${JSON_CALL}`, 1],
  [`[TOOL_CALLS][${JSON_CALL}, ${JSON_CALL}]`, 2],
  ['<|python_tag|>{"name": "lookup", "parameters": {"order": 7}}', 1],
  [JSON_CALL, 1],
  [`${JSON_CALL}\n${JSON_CALL}`, 2],
  [`<tool>\n${JSON_CALL}\n</tool>`, 1],
  [`<tools>\n{"type": "function", "function": ${JSON_CALL}}\n</tools>`, 1],
  ['{"arguments": {"order": 7}, "name": "lookup"}', 1],
  ['{"type": "function", "function": {"name": "lookup", "arguments": "{\\"order\\":7}"}}', 1],
  [`\`\`\`json\n${JSON_CALL}\n\`\`\``, 1],
  [`\`\`\`xml\n${TAGGED}\n\`\`\``, 1],
])("%j is read as calls, and never previewed", (text, count) => {
  const call = { id: expect.any(String), name: "lookup", arguments: '{"order":7}' };
  expect(read(text)).toEqual({ role: "assistant", text: "", calls: Array(count).fill(call) });
  expect(previews(text)).not.toMatch(/tool|lookup|order/i);
});

it.each([
  `The page says ${TAGGED}`,
  '<tool_call>{"name": "lookup", "arguments": {</tool_call>',
  "{'name': 'lookup', 'arguments': {'order': 7}}",
  '{"name": "lookup", "arguments": {"order": 7}',
  "<function=lookup><parameter=order>7</parameter></function>",
  '[TOOL_CALLS]lookup[ARGS]{"order": 7}',
  '<|channel|>commentary to=functions.lookup<|message|>{"order": 7}',
])("%j is neither run nor previewed", (text) => {
  expect(() => read(text)).toThrow(BadSample);
  expect(previews(text)).not.toMatch(/tool|lookup|order/i);
});

it.each([
  "Qwen writes a <tool_call> tag.",
  `Like so: \`${TAGGED}\``,
  `Like so:\n\`\`\`\n${TAGGED}\n\`\`\``,
  '{"name": "Ann", "arguments": ["for", "against"]}',
  '{"name": "lookup", "description": "Finds.", "parameters": {}}',
  "{'name': 'Ann', 'arguments': ['for', 'against']}",
  "[1, 2] < [3]",
])("%j is an answer", (text) => {
  expect(read(text)).toEqual({ role: "assistant", text, calls: [] });
});

it("does not run a call twice that came both parsed and as text, nor once where no tool is offered", () => {
  const calls = [{ id: "a", name: "lookup", arguments: "{}" }];
  expect(read(`Looking.\n${TAGGED}`, calls)).toEqual({ role: "assistant", text: "Looking.", calls });
  expect(() => read(TAGGED, [], [])).toThrow(BadSample);
});

it.each([
  ['Looking. <tool_call>{"name": "loo', "Looking. "],
  ['{"name": "lookup", "argu', ""],
  ['```json\n{"name": "my-app", "vers', '```json\n{"name": "my-app", "vers'],
])("of %j, cut short, shows %j", (text, shown) => {
  expect(withoutCutCall(text, TOOLS)).toBe(shown);
});
