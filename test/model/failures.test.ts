import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { ErrorResponse } from "../../src/model/error-response.js";
import { toModelError } from "../../src/model/failures.js";
import { UnexplainedRefusal } from "../../src/ports/model.js";
import { APIS, chunk, connect, json, setUp, user } from "./harness.js";

const error = (message: string, more: object = {}) => ({ error: { message, ...more } });
const SPENT = "You exceeded your current quota, please check your plan and billing details.";

const CASES: [code: string, server: string, status: number, body: unknown][] = [
  ["quota", "OpenAI", 429, error(SPENT, { type: "insufficient_quota" })],
  ["quota", "OpenAI, credit", 429, error("No", { code: "credit_balance_exhausted" })],
  ["quota", "OpenAI, project", 429, error("No", { code: "project_spend_limit_exceeded" })],
  ["quota", "a proxy", 429, error(SPENT)],
  ["quota", "OpenRouter", 402, error("This request requires more credits, or fewer max_tokens.")],
  ["rate_limited", "OpenAI", 429, error("Rate limit reached; see /billing", { code: "rate_limit_exceeded" })],
  ["rate_limited", "OpenAI, slow down", 503, error("Wait", { code: "slow_down" })],
  ["rate_limited", "Gemini", 429, [error(`${SPENT} Please retry in 20.5s.`, { code: 429 })]],
  ["unauthorized", "OpenAI", 401, error("Incorrect API key provided", { code: "invalid_api_key" })],
  ["unauthorized", "Gemini", 400, [error("API key not valid. Please pass a valid API key.")]],
  ["unauthorized", "a gateway", 403, { detail: "Forbidden" }],
  ["unknown_model", "OpenAI", 403, error("No access", { code: "model_not_found" })],
  ["unknown_model", "Ollama", 404, error('model "qwen3.5" not found, try pulling it first')],
  ["unknown_model", "vLLM", 404, { object: "error", message: "The model `x` does not exist." }],
  ["unknown_model", "Azure", 404, error("No deployment", { code: "DeploymentNotFound" })],
  ["unknown_model", "OpenRouter", 400, error("x is not a valid model ID")],
  ["context_overflow", "OpenAI", 400, error("Your input exceeds the context window of this model.")],
  ["context_overflow", "OpenAI, per minute", 429, error("Request too large for x on tokens per min (TPM)")],
  ["context_overflow", "llama.cpp", 400, error("No room", { type: "exceed_context_size_error" })],
  ["context_overflow", "llama.cpp, late", 500, error("Context size has been exceeded.")],
  [
    "context_overflow",
    "vLLM",
    400,
    {
      message:
        "'max_tokens' is too large: 1000. This model's maximum context length is 900 tokens (1000 > 900 - 50).",
    },
  ],
  [
    "context_overflow",
    "LM Studio",
    400,
    { error: "The number of tokens to keep is greater than the context length" },
  ],
  [
    "context_overflow",
    "Gemini",
    400,
    [error("The input token count (9) exceeds the maximum number of tokens")],
  ],
  [
    "context_overflow",
    "OpenRouter",
    400,
    error("Provider returned error", { metadata: { raw: "prompt is too long" } }),
  ],
  ["context_overflow", "a gateway", 413, "Too big"],
  ["tools_unsupported", "Ollama", 400, error("gemma:2b does not support tools")],
  ["tools_unsupported", "vLLM", 400, { message: '"auto" tool choice requires --enable-auto-tool-choice' }],
  ["tools_unsupported", "llama.cpp", 500, error("tools param requires --jinja flag")],
  ["tools_unsupported", "OpenRouter", 404, error("No endpoints found that support tool use.")],
  [
    "tools_unsupported",
    "OpenAI",
    400,
    error("Unsupported parameter: 'tools' is not supported with this model."),
  ],
  ["tools_unsupported", "Gemini", 400, [error("Function calling is not enabled for models/gemma")]],
  ["tools_unsupported", "DeepSeek", 400, error("deepseek-reasoner does not support Function Calling")],
  ["filtered", "Azure", 400, error("The prompt was filtered", { code: "content_filter" })],
  ["server_error", "OpenAI", 500, error("The server had an error")],
  ["server_error", "a Go proxy", 504, error("context deadline exceeded")],
  ["server_error", "llama.cpp", 503, error("Loading model")],
  ["rate_limited", "a proxy, with a stray word", 429, error("Too many calls to billing_address")],
  ["unauthorized", "a proxy, with stray words", 401, error("Insufficient credit: model not found")],
];

/** Refusals that name no known cause, though some of their words would suggest one. */
const UNEXPLAINED = [
  "Invalid 'tools': array too long.",
  "Invalid schema for function 'billing__refund': no items",
  "parameters for tool get_credit_balance did not match schema",
  "Invalid schema for function 'ship': 'billing_address' is required",
  "tools.0.properties.billing_address: bad type",
  "tools.0.properties.quota: 'content_filter' is no type",
  "Required property 'model' not found in properties",
];

describe.each(APIS)("%s", (api) => {
  it.each(CASES)("%s from %s, with no retry", async (code, _, status, body) => {
    const { ask, answer, server } = await setUp(api);
    answer(json(body, status));
    await expect(ask()).rejects.toMatchObject({ name: "ModelError", code });
    expect(server.requests).toHaveLength(1);
  });

  it("Errors judged by stray words: each is tried once more, without the optional part", async () => {
    const { ask, answer, server } = await setUp(api);
    const optional = api === "chat" ? "stream_options" : "include";
    for (const message of UNEXPLAINED) {
      answer(json(error(message), 400));
      await expect(ask(), message).rejects.toBeInstanceOf(UnexplainedRefusal);
      expect(server.requests.splice(0).map(({ body }) => optional in body)).toEqual([true, false]);
    }
  });

  it("Model without tools: is told apart, and answers once the tools are left out", async () => {
    const { ask, server } = await setUp(api);
    server.respond = ({ tools }) =>
      tools.length > 0 ? json(error("x does not support tools"), 400) : "Hello";
    await expect(ask()).rejects.toMatchObject({ code: "tools_unsupported" });
    expect((await ask({ tools: [] })).message.text).toBe("Hello");
  });

  it("Silent truncation: always sends the output limit, which counts towards overflow", async () => {
    const { ask } = await setUp(api);
    const messages = [user("word".repeat(48_000))];
    expect((await ask({ messages })).message.text).toBe("OK");
    await expect(ask({ messages, maxOutputTokens: 4000 })).rejects.toMatchObject({
      code: "context_overflow",
    });
  });
});

it.each([
  [{ "retry-after": "7" }, "", 7000],
  [{ "retry-after": "0" }, "", 0],
  [{ "retry-after": "7", "retry-after-ms": "250" }, "", 250],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, "", 0],
  [{ "retry-after": new Date(Date.now() + 3_600_000).toUTCString() }, "", expect.closeTo(3_600_000, -6)],
  [{}, "Please try again in 1m30.5s.", 90_500],
  [{}, "Please try again in 20ms.", 20],
  [{}, "Please retry after 6 seconds.", 6000],
  [{ "retry-after": "soon" }, "", undefined],
])("reads the wait from %j %s", async (headers, message, retryAfterMs) => {
  const { ask, answer } = await setUp("chat");
  answer({ status: 429, error: { message }, headers });
  await expect(ask()).rejects.toMatchObject({ code: "rate_limited", retryAfterMs });
});

it("names the server that cannot be reached", async () => {
  const { ask, server } = await setUp("chat");
  await server.close();
  await expect(ask()).rejects.toMatchObject({
    code: "unreachable",
    message: expect.stringMatching(/Cannot reach 127.0.0.1:\d+: .*ECONNREFUSED/),
  });
});

it("points at the base URL when what answers is not the API", async () => {
  const { ask, answer, server } = await setUp("chat");
  const expected = { code: "bad_request", message: expect.stringContaining("OPENAI_BASE_URL") };
  await expect(connect({ api: "chat", baseUrl: server.url.slice(0, -3) }).ask()).rejects.toMatchObject(
    expected,
  );
  for (const page of [{ chunks: ["<html>"] }, json({ ok: true }), json({ error: "Unexpected endpoint" })]) {
    answer(page);
    await expect(ask()).rejects.toMatchObject(expected);
  }
});

it("hangs up on a reply that is too large", async () => {
  const { ask, answer, sent } = await setUp("chat");
  answer({ chunks: Array(70).fill(Buffer.from(`:${"x".repeat(2 ** 20)}\n`)), end: "stall" });
  await expect(ask()).rejects.toThrow(/larger than 64 MB/);
  await expect.poll(() => sent().signal.aborted).toBe(true);
});

it("keeps the key and people's text out of errors", async () => {
  const apiKey = "sk-hunter2hunter2hunter2";
  const { ask, answer } = await setUp("chat", { apiKey });
  for (const refusal of [
    json(error(`Bad: ${apiKey}`), 401),
    json(error("Bad: sk-hunter2********ter2."), 401),
    { status: 502, chunks: [`Bad: ${"x".repeat(480)}${apiKey}`] },
    { chunks: [chunk({ content: "Hi" }), error(`Bad: Bearer ${apiKey}`)] },
    json({ detail: [{ msg: "Bad", input: "I am a hunter" }] }, 422),
    json({ message: "[{'msg': 'Bad', 'input': 'I am a hunter'}]" }, 400),
  ]) {
    answer(refusal);
    const shown = inspect(await ask().catch((failure) => failure));
    expect(shown).toContain("Bad");
    expect(shown).not.toContain("hunter");
  }
});

it("does not cut a placeholder key out of words", () => {
  const failure = toModelError(new ErrorResponse(error("maximum context length"), 400), "x");
  expect(failure).toMatchObject({ message: "400 maximum context length" });
});
