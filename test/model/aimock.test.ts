import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { APIS, connect, user } from "./harness.js";

const STORY = "Once upon a time, in a café 😀, an order shipped.";
const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 3 });

beforeAll(async () => {
  mock
    .onToolResult("call_b", { content: "Both shipped." })
    .onMessage("Hi", {
      content: "Looking.",
      reasoning: "Two orders, two calls.",
      toolCalls: [
        { id: "call_a", name: "lookup", arguments: '{"order":1}' },
        { id: "call_b", name: "lookup", arguments: '{"order":2}' },
      ],
    })
    .onMessage("story", { content: `<think>Keep it short.</think>\n${STORY}` })
    .onMessage("long", { content: STORY, finishReason: "length" })
    .onMessage("cut", { content: STORY }, { truncateAfterChunks: 6, latency: 5 })
    .onMessage("busy", { error: { message: "Slow down" }, status: 429, retryAfter: 3 });
  await mock.start();
});
afterAll(() => mock.stop());

describe.each(APIS)("%s against a server written by others", (api) => {
  const open = () => connect({ api, baseUrl: `${mock.url}/v1`, model: "gpt-5.5" });

  it("streams text without its think block", async () => {
    const { ask, deltas } = open();
    expect((await ask({ messages: [user("story")] })).message.text).toBe(STORY);
    expect(deltas.join("")).toBe(STORY);
    expect(deltas.length).toBeGreaterThan(5);
  });

  it("runs a round of two calls with reasoning", async () => {
    const { first, second } = await open().askTwice();
    expect(first).toMatchObject({
      text: "Looking.",
      calls: [
        { id: "call_a", name: "lookup", arguments: '{"order":1}' },
        { id: "call_b", name: "lookup", arguments: '{"order":2}' },
      ],
    });
    expect(second.message.text).toBe("Both shipped.");
  });

  it("reports the output limit", async () => {
    expect((await open().ask({ messages: [user("long")] })).truncated).toBe(true);
  });

  it.each([
    ["cut", { code: "cut_off" }],
    ["busy", { code: "rate_limited", retryAfterMs: 3000 }],
  ])("maps the failure %s", async (text, failure) => {
    await expect(open().ask({ messages: [user(text)] })).rejects.toMatchObject(failure);
  });
});
