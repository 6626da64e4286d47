import { expect, it } from "vitest";
import type { Asked } from "../support/openai/index.js";
import { called, chunk, json, result, setUp, user } from "./harness.js";

const refuse = (message: string, more: object = {}) => json({ error: { message, ...more } }, 400);
const holds = (text: string) => (asked: Asked) => JSON.stringify(asked.body).includes(text);
const lacks = (text: string) => (asked: Asked) => !holds(text)(asked);
const tooHigh = ({ body }: Asked) => (body.max_tokens ?? body.max_output_tokens) !== 512;

const RENAME = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.";
const NO_REASONING = "Function tools with reasoning_effort are not supported for x in /v1/chat/completions.";

it.each([
  ["chat", RENAME, lacks('"max_completion_tokens":1000')],
  ["chat", NO_REASONING, lacks('"reasoning_effort":"none"')],
  ["chat", "Unrecognized request argument supplied: stream_options", holds("stream_options")],
  ["chat", "Your organization must be verified to stream this model.", holds('"stream')],
  ["chat", "max_tokens is too large: 1000. This model supports at most 512 completion tokens.", tooHigh],
  ["chat", "Invalid max_tokens value, the valid range of max_tokens is [1, 512]", tooHigh],
  ["chat", "`max_tokens` must be less than or equal to `512`, less than the `context_window`", tooHigh],
  ["chat", "max_tokens: 1000 > 512, which is the maximum allowed", tooHigh],
  ["chat", "maxOutputTokens is 1000 but the range is from 1 (inclusive) to 513 (exclusive)", tooHigh],
  ["chat", "The `reasoning_content` in the thinking mode must be passed back", lacks("reasoning_content")],
  ["chat", "Function call is missing a thought_signature", lacks("skip_thought_signature_validator")],
  ["chat", "Tool call id was call_x but must be a-z, A-Z, 0-9, with a length of 9.", holds("call_x")],
  ["responses", "Invalid 'max_output_tokens': expected a value <= 512, but got 1000.", tooHigh],
  ["responses", "Encrypted content is not supported with this model.", holds('"include"')],
  ["responses", "Unknown parameter: 'store'.", holds('"store"')],
  ["responses", "Unknown parameter: 'tools[0].strict'.", holds('"strict"')],
] as const)("%s learns once from: %s", async (api, message, isRefused) => {
  const { ask, server, logged } = await setUp(api);
  server.respond = (asked) => (isRefused(asked) ? refuse(message) : "OK");
  const messages = [user("Hi"), called("call_x"), result("call_x"), user("And?")];

  expect((await ask({ messages })).message.text).toBe("OK");
  await ask({ messages });
  expect(server.requests.map(isRefused)).toEqual([true, false, false]);
  expect(logged).toHaveLength(1);
});

it("learns several things in one call, also when many calls are refused together", async () => {
  const { ask, server, sent } = await setUp("chat");
  const extra = { detail: [{ type: "extra_forbidden", loc: ["body", "stream_options"] }] };
  server.respond = ({ body }) => {
    if (body.max_tokens) return refuse(RENAME);
    if (body.stream_options) return json({ object: "error", message: extra }, 422);
    return body.tools && !body.reasoning_effort ? refuse(NO_REASONING) : "OK";
  };
  const replies = await Promise.all([ask(), ask(), ask()]);
  expect(replies.map(({ message }) => message.text)).toEqual(["OK", "OK", "OK"]);

  await ask({ tools: [] });
  expect(sent().body).not.toHaveProperty("reasoning_effort");
  expect(server.requests).toHaveLength(3 * 4 + 1);
});

it("Model without tools: one that cannot turn reasoning off has none, and nothing is learnt", async () => {
  const { ask, server, logged } = await setUp("chat", { reasoning: "low" });
  server.respond = ({ body }) => {
    if (body.reasoning_effort === "none")
      return refuse("Unsupported value: 'reasoning_effort' does not support 'none'.");
    return body.tools ? refuse(NO_REASONING) : "OK";
  };
  await expect(ask()).rejects.toMatchObject({ code: "tools_unsupported" });
  await ask({ tools: [] });
  expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["low", "none", undefined, "low"]);
  expect(logged).toEqual([]);
});

it.each([
  ["chat", "reasoning_effort"],
  ["chat", "stream_options"],
  ["responses", "reasoning"],
  ["responses", "include"],
] as const)(
  "%s goes without %s after a refusal in unknown words, and for good after two",
  async (api, part) => {
    const { ask, server, logged } = await setUp(api, { reasoning: "low" });
    server.respond = ({ body }) => (part in body ? refuse("Ungültige Anfrage") : "OK");
    expect((await ask()).message.text).toBe("OK");
    expect(logged).toEqual([]);
    await ask();
    expect(logged).toHaveLength(1);

    server.requests.length = 0;
    await ask();
    expect(server.requests).toHaveLength(1);
  },
);

it("stops when a change does not help", async () => {
  const { ask, answer, server } = await setUp("chat");
  answer(refuse(RENAME));
  await expect(ask()).rejects.toMatchObject({ code: "bad_request" });
  expect(server.requests.map(({ body }) => [body.max_tokens, "stream_options" in body])).toEqual([
    [1000, true],
    [undefined, true],
    [undefined, false],
  ]);
});

it("does not send again once text has been shown", async () => {
  const { ask, answer } = await setUp("chat");
  answer({ chunks: [chunk({ content: "Hi" }), { error: { code: 400, message: RENAME } }] }, "OK");
  await expect(ask()).rejects.toMatchObject({ code: "bad_request" });
});

it("stops sending reasoning to a server that refuses its own", async () => {
  const { askTwice, server } = await setUp("chat");
  server.respond = (asked) =>
    holds("reasoning_content")(asked)
      ? refuse("messages.2: property 'reasoning_content' is unsupported")
      : { text: "OK", reasoning: "Hm" };
  expect((await askTwice()).second.message.text).toBe("OK");
  expect(server.requests).toHaveLength(3);
});

it("drops reasoning that can no longer be decrypted, for that request only", async () => {
  const { ask, askTwice, answer, server } = await setUp("responses");
  const stale = refuse("It could not be verified.", { code: "invalid_encrypted_content" });
  answer({ text: "Hello", reasoning: "Hm" }, stale, "OK");
  const { messages } = await askTwice();
  await ask({ messages });
  expect(server.requests.map(holds('"type":"reasoning"'))).toEqual([false, true, false, true]);
});
