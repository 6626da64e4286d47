import { describe, expect, it } from "vitest";
import { z } from "../../src/index.js";
import type { Answer } from "../support/openai/types.js";
import { call, stage } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const refusal = (status: number, message: string, code?: string): Answer => ({
  status,
  error: { message, code },
});
const written = (name: string) => `<tool_call>{"name": "${name}", "arguments": {"order": 7}}</tool_call>`;
const FAILED_CALL = refusal(400, "Please adjust your prompt.", "tool_use_failed");

describe.each(["chat", "responses"] as const)("on the %s API", (model) => {
  it("One bad sample: is tried again, and three end the request", async () => {
    const lookup = lookupTool();
    const scene = await stage({ model, tools: [lookup] });
    const bad = [
      FAILED_CALL,
      refusal(500, "Failed to parse tool call"),
      " ",
      `Like so: ${written("lookup")}`,
    ];
    for (const sample of bad) {
      scene.script(sample, sample, "Third time.");
      const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
      await scene.see(thread, "Third time.");
      expect(scene.texts(thread)).toEqual(["Third time."]);
    }
    expect(lookup.runs).toEqual([]);

    for (const [sample, notice] of [
      ["", "The model gave an empty answer. Please try again."],
      [FAILED_CALL, "a tool call that I can't read"],
    ] as const) {
      scene.script(sample, sample, sample);
      await scene.see(await scene.chat.mention(scene.alice, scene.support, "hello"), notice);
    }
    expect(scene.ai.requests).toHaveLength(6 * 3);
    expect(scene.logs.filter(({ code }) => code === "bad_reply")).toHaveLength(2);
  });

  it("Silence after a write: any failure says what ran, and none invites a repeat", async () => {
    const scene = await stage({ model, yaml: "tools: {refund: {approval: never}}", tools: [refundTool()] });
    const failures: Answer[] = [
      "",
      FAILED_CALL,
      { end: "length" },
      refusal(429, "No", "insufficient_quota"),
      refusal(400, "No", "content_filter"),
      refusal(400, "No"),
      { status: 429, error: { message: "No" }, headers: { "retry-after": "600" } },
    ];
    for (const failure of failures) {
      const answers = [call("refund", { order: 7 })];
      scene.ai.respond = ({ system }) => (system === "Reply with OK." ? "OK" : (answers.shift() ?? failure));
      const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
      const { text } = await scene.see(thread, "In this request, `refund` ran.");
      expect(text).not.toMatch(/try again/i);
    }
  });

  it("A call written as text: is never shown, and meets the same approval as any", async () => {
    const refund = refundTool();
    const scene = await stage({ model, tools: [refund] });
    scene.script(written("refund"), "Done.");
    const dm = await scene.chat.dm(scene.alice, "refund 7");
    const card = await scene.card(dm);
    expect(refund.runs).toEqual([]);
    await scene.chat.click(scene.alice, card, "Approve");
    await scene.see(dm, "Done.");
    expect(refund.runs).toEqual([{ order: 7, amount: 10 }]);
    expect(scene.texts(dm).join() + JSON.stringify(scene.ai.requests[1]?.body)).not.toContain("<tool_call>");
  });

  it("Loosely typed arguments: the card shows what they were repaired to, and that runs", async () => {
    const schema = z.object({
      limit: z.int(),
      labels: z.array(z.string()),
      state: z.enum(["open"]).optional(),
    });
    const tool = refundTool({ name: "close", schema });
    const scene = await stage({ model, tools: [tool] });
    scene.script(call("close", { limit: "5", labels: '["urgent"]', state: "" }), "Done.");
    const dm = await scene.chat.dm(scene.alice, "close them");
    const card = await scene.card(dm);
    expect(card.text).toMatch(/Limit:\*\* 5\n\*\*Labels:\*\* urgent\nWaiting/);
    await scene.chat.click(scene.alice, card, "Approve");
    await scene.see(dm, "Done.");
    expect(tool.runs).toEqual([{ limit: 5, labels: ["urgent"] }]);
  });

  it("Errors judged by stray words: a refused schema costs that request its tools, and no later one", async () => {
    const scene = await stage({ model, tools: [lookupTool()] });
    for (const property of ["billing_address", "reasoning_effort"]) {
      const message = `Invalid schema for function 'lookup': in tools, '${property}' is not supported.`;
      scene.ai.respond = ({ tools }) => (tools.length > 0 ? refusal(400, message) : "Without.");
      const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
      await scene.see(thread, "until I left out my tools");
      expect(scene.texts(thread)[0]).toBe("Without.");
    }
    scene.script("With.");
    await scene.see(await scene.chat.dm(scene.alice, "hello"), "With.");
    expect(scene.ai.requests.at(-1)?.body).toEqual({
      ...scene.ai.requests[0]?.body,
      ...(model === "chat"
        ? { messages: expect.anything() }
        : { input: expect.anything(), instructions: expect.anything() }),
    });
  });

  it("Citations: brackets in code, and with no search made, stay as written", async () => {
    const scene = await stage({ model });
    const answer = "See [doc-42].\n```\ndiv[doc-type] {}\n```";
    scene.script(answer);
    expect((await scene.see(await scene.chat.dm(scene.alice, "css?"), "See")).text).toBe(answer);
  });
});

it("A call written as text: stays out of the streamed preview", async () => {
  const scene = await stage({ tools: [lookupTool()] });
  const seen = gate();
  async function* text() {
    yield 'Let me see.\n<tool_call>{"name": "lookup", ';
    await seen.opened;
    yield '"arguments": {"order": 7}}</tool_call>';
  }
  scene.script({ text: text() }, "Shipped.");
  const dm = await scene.chat.dm(scene.alice, "where is 7?");
  await expect.poll(() => scene.texts(dm).join()).toContain("Let me see.");
  expect(scene.texts(dm).join()).not.toMatch(/<|lookup/);
  seen.open();
  await expect.poll(() => scene.texts(dm)).toEqual(["Shipped."]);
});
