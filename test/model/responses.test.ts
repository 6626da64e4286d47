import { expect, it } from "vitest";
import { DONE, json, setUp } from "./harness.js";

const event = (type: string, fields: object = {}) => ({
  type: `response.${type}`,
  output_index: 0,
  ...fields,
});
const added = (item: object) => event("output_item.added", { item });
const done = (item: object) => event("output_item.done", { item });
const text = (delta: string) => event("output_text.delta", { delta });
const completed = (output: object[] = []) =>
  event("completed", { response: { status: "completed", output } });

const message = { type: "message", id: "msg_1", content: [{ type: "output_text", text: "Hi" }] };
const call = { type: "function_call", id: "fc_1", call_id: "a", name: "lookup", arguments: '{"order":1}' };
const opened = added({ ...call, arguments: "" });
const args = (delta: string) => event("function_call_arguments.delta", { item_id: "other", delta });

it("stores nothing at the server, and leaves optional arguments optional", async () => {
  const { ask, sent } = await setUp("responses");
  await ask();
  expect(sent().body).toMatchObject({
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    tools: [{ name: "lookup", strict: false }],
    max_output_tokens: 1000,
  });
});

it.each([
  ["only finished items", { chunks: [done(message), done(call), completed()] }],
  ["only the last event", { chunks: [completed([message, call])] }],
  ["only deltas", { chunks: [text("Hi"), opened, args('{"order"'), args(":1}"), completed()] }],
  [
    "no arguments at the end",
    { chunks: [text("Hi"), opened, args(call.arguments), done({ ...call, arguments: "" }), completed()] },
  ],
  ["an object as arguments", { chunks: [completed([message, { ...call, arguments: { order: 1 } }])] }],
  ["a connection left open", { chunks: [completed([message, call])], end: "stall" as const }],
  ["a refusal", { chunks: [event("refusal.delta", { delta: "Hi" }), done(call), completed()] }],
  ["plain JSON", json({ status: "completed", error: null, output: [message, call] })],
])("reads a reply with %s", async (_, raw) => {
  const { ask, answer, deltas } = await setUp("responses");
  answer(raw);
  expect((await ask()).message).toEqual({
    role: "assistant",
    text: "Hi",
    calls: [{ id: "a", name: "lookup", arguments: call.arguments }],
  });
  expect(deltas).toEqual(["Hi"]);
});

it("puts a blank line between two messages", async () => {
  const { ask, answer } = await setUp("responses");
  answer({ chunks: [added(message), text("One"), added(message), text("Tw"), text("o"), completed()] });
  expect((await ask()).message.text).toBe("One\n\nTwo");
});

it("Server quirk: reasoning fields: encrypted items go back in place, with the phase", async () => {
  const { askTwice, answer, sent } = await setUp("responses");
  const first = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "one" };
  const second = {
    type: "reasoning",
    id: "rs_2",
    summary: [],
    content: [{ type: "reasoning_text", text: "Hm" }],
  };
  const unstored = { type: "reasoning", id: "rs_3", summary: [] };
  const items = [first, { ...message, phase: "commentary" }, second, unstored, call];
  answer(
    { chunks: [...items.map(done), completed(items.map((item) => ({ ...item, encrypted_content: null })))] },
    "OK",
  );

  await askTwice();
  expect(sent().body.input?.slice(1)).toMatchObject([
    first,
    { ...message, role: "assistant", phase: "commentary" },
    second,
    call,
    { type: "function_call_output", call_id: "a" },
  ]);
});

it.each([
  ["cut_off", DONE],
  ["filtered", event("incomplete", { response: { incomplete_details: { reason: "content_filter" } } })],
  ["server_error", event("failed", { response: { error: null } })],
  [
    "rate_limited",
    event("failed", { response: { error: { code: "rate_limit_exceeded", message: "Wait" } } }),
  ],
  ["context_overflow", { type: "error", code: "context_length_exceeded", message: "Too long" }],
  ["quota", { type: "error", error: { type: "insufficient_quota", message: "Pay" } }],
])("fails as %s inside a 200", async (code, last) => {
  const { ask, answer } = await setUp("responses");
  answer({ chunks: [text("Hi"), last] });
  await expect(ask()).rejects.toMatchObject({ name: "ModelError", code });
});
