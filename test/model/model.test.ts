import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, vi } from "vitest";
import { SetupError } from "../../src/ports/errors.js";
import { APIS, connect, setUp, user } from "./harness.js";

afterEach(() => vi.unstubAllEnvs());

describe.each(APIS)("%s", (api) => {
  it("passes text on before the reply has ended, and reports the tokens", async () => {
    const { ask, answer, deltas, sent } = await setUp(api);
    async function* text() {
      yield "Hello, ";
      await vi.waitUntil(() => deltas.length > 0, 15_000);
      yield "world";
    }
    answer({ text: text(), tokens: 77 });

    expect(await ask()).toEqual({
      message: { role: "assistant", text: "Hello, world", calls: [] },
      truncated: false,
      tokens: 77,
      usage: { input: 42, cachedInput: 0, output: 35 },
    });
    expect(deltas).toEqual(["Hello, ", "world"]);
    expect(sent()).toMatchObject({ api, system: "Be brief.", messages: [user("Hi")], tools: ["lookup"] });
  });

  it("returns calls as written, and sends their results back by id", async () => {
    const { askTwice, answer, sent } = await setUp(api);
    const calls = [{ order: 1 }, '{"order":', ""].map((args) => ({ name: "lookup", args }));
    answer({ text: "Looking.", calls }, "Shipped.");

    const { first, second } = await askTwice();
    expect(first.calls.map((call) => call.arguments)).toEqual(['{"order":1}', '{"order":', "{}"]);
    expect(second.message.text).toBe("Shipped.");
    expect(sent().messages.slice(2)).toMatchObject(first.calls.map(({ id }) => ({ callId: id })));
  });

  it("drops the calls of a reply that hit the output limit", async () => {
    const { ask, answer } = await setUp(api);
    answer({ text: "Half", calls: [{ name: "lookup", args: '{"ord' }], end: "length" });
    expect(await ask()).toMatchObject({ message: { text: "Half", calls: [] }, truncated: true });
  });

  it("reports no tokens rather than zero", async () => {
    const { ask, answer } = await setUp(api);
    answer({ text: "Hi", tokens: 0 });
    expect(await ask()).not.toHaveProperty("tokens");
  });

  it("Reasoning in the channel: keeps a split think block out of previews and text", async () => {
    const { ask, answer, deltas } = await setUp(api);
    async function* text() {
      yield* ["\n<th", "ink>The user wants", " a secret</", "think", ">\n\nHel", "lo"];
    }
    answer({ text: text(), reasoning: "hidden" });
    expect((await ask()).message.text).toBe("Hello");
    expect(deltas).toEqual(["Hel", "lo"]);
  });

  it("Reasoning in the channel: holds previews once a model has shown that it omits <think>", async () => {
    const { ask, answer, deltas } = await setUp(api);
    answer("They greet me, so I greet them.\n</think>\n\nHello");
    expect((await ask()).message.text).toBe("Hello");
    await ask();
    expect(deltas.join("")).toBe("Hello");
  });

  it("fails a stream that is cut, even after whole calls", async () => {
    const { ask, answer } = await setUp(api);
    answer({ text: "Half", calls: [{ name: "lookup", args: {} }], end: "cut" });
    await expect(ask()).rejects.toMatchObject({ name: "ModelError", code: "cut_off" });
  });

  it.each([
    ["before the headers", () => new Promise<never>(() => {})],
    ["before the first byte of the body", () => ({ chunks: [], end: "stall" as const })],
    ["in the middle", () => ({ text: "Half", end: "stall" as const })],
    ["in an error's body", () => ({ status: 500, chunks: ["{"], end: "stall" as const })],
  ])("gives up on a server that stalls %s", async (_, respond) => {
    const { ask, server } = await setUp(api, { idleTimeoutMs: 100 });
    server.respond = respond;
    await expect(ask()).rejects.toMatchObject({ code: "stalled" });
  });

  it("rejects with the signal's reason and hangs up, at any point", async () => {
    const { ask, answer, server, deltas, sent } = await setUp(api);
    const reason = new Error("stop");
    await expect(ask({}, AbortSignal.abort(reason))).rejects.toBe(reason);
    expect(server.requests).toEqual([]);

    const early = new AbortController();
    server.respond = () => new Promise(() => early.abort(reason));
    await expect(ask({}, early.signal)).rejects.toBe(reason);
    await expect.poll(() => sent().signal.aborted).toBe(true);

    const late = new AbortController();
    answer({ text: "Half", end: "stall" });
    const failure = ask({}, late.signal).catch((error) => error);
    await expect.poll(() => deltas.join("")).toBe("Half");
    late.abort(reason);
    expect(await failure).toBe(reason);
    await expect.poll(() => sent().signal.aborted).toBe(true);
  });

  it("sends no key when it has none, and takes nothing from the environment", async () => {
    for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]) vi.stubEnv(`OPENAI_${name}`, "leak");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "x-extra: leak");
    const { ask, sent } = await setUp(api);
    await ask();
    expect(sent().headers.authorization).toBeUndefined();
    expect(JSON.stringify(sent().headers)).not.toContain("leak");
  });
});

it("counts keep-alive comments as signs of life", async () => {
  const { ask, answer } = await setUp("chat", { idleTimeoutMs: 2000 });
  async function* chunks() {
    for (let beat = 0; beat < 25; beat++) yield await sleep(100, ": PROCESSING\n\n");
    yield { choices: [{ delta: { content: "Late" }, finish_reason: "stop" }] };
  }
  answer({ chunks: chunks() });
  expect((await ask()).message.text).toBe("Late");
});

it("works with a key, a query in the base URL and an idle time beyond that of fetch", async () => {
  const { server, sent } = await setUp("chat");
  const baseUrl = `${server.url}/?api-version=preview`;
  const { ask } = connect({ api: "chat", baseUrl, apiKey: "sk-test", idleTimeoutMs: 3_600_000 });
  expect((await ask()).message.text).toBe("OK");
  expect(sent().headers.authorization).toBe("Bearer sk-test");
});

it("follows a redirect to another server, and does not take the key there", async () => {
  const { server, sent } = await setUp("chat");
  const moved = await setUp("chat");
  moved.answer({ status: 307, headers: { location: `${server.url}/chat/completions` }, chunks: [] });
  const { ask } = connect({ api: "chat", baseUrl: moved.server.url, apiKey: "sk-test" });
  expect((await ask()).message.text).toBe("OK");
  expect(sent().headers.authorization).toBeUndefined();
});

it.each([
  [{ baseUrl: undefined }, /Set OPENAI_API_KEY/],
  [{ baseUrl: "localhost:11434" }, /OPENAI_BASE_URL must be an http/],
  [{ baseUrl: "http://me:hunter2@127.0.0.1/v1" }, /must not hold a user or password/],
  [{ baseUrl: "http://127.0.0.1/v1", apiKey: "hunter2\n" }, /OPENAI_API_KEY holds/],
])("refuses the setting %j at once", (options, message) => {
  const create = () => connect({ api: "chat", ...options });
  expect(create).toThrow(SetupError);
  expect(create).toThrow(message);
  expect(create).not.toThrow(/hunter2/);
});
