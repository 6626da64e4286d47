import fc from "fast-check";
import { expect, it } from "vitest";
import { buildRequest, type Material } from "../../src/agent/memory/context.js";
import type { Memory } from "../../src/agent/memory/entries.js";
import { clipToTokens, estimateTokens, requestTokens } from "../../src/agent/memory/tokens.js";
import type { ModelMessage } from "../../src/ports/model.js";
import { stage } from "../support/scene.js";

const text = fc
  .tuple(fc.string({ unit: "grapheme", minLength: 1 }), fc.nat(150))
  .map(([unit, times]) => unit.repeat(times));
const rounds = fc.array(fc.array(text, { minLength: 1, maxLength: 3 }), { maxLength: 3 });
const turn = fc.tuple(text, rounds).map(([question, results]): ModelMessage[] => [
  { role: "user", text: question, origin: "request" },
  ...results.flatMap((round): ModelMessage[] => [
    {
      role: "assistant",
      text: "",
      calls: round.map((_, index) => ({ id: `c${index}`, name: "tool", arguments: "{}" })),
    },
    ...round.map((result, index): ModelMessage => ({ role: "tool", callId: `c${index}`, text: result })),
  ]),
]);
const entry = { id: "", at: 0, expiresAt: 0, conversationId: "" };
const note = fc
  .tuple(fc.constantFrom("note" as const, "summary" as const), text)
  .map(([kind, body]): Memory => ({ ...entry, kind, text: body }));
const material = fc.record<Material>({
  contextTokens: fc.integer({ min: 2048, max: 20_000 }),
  system: fc.constant("Be brief."),
  tools: fc.constant([]),
  withoutCalls: fc.boolean(),
  facts: fc.array(
    text.map((body) => ({ ...entry, text: body, author: { id: "U1", name: "Ann" }, savedAt: 0 })),
  ),
  exchanges: fc.array(note),
  history: fc.array(
    fc.oneof(
      note,
      turn.map((messages): Memory => ({ ...entry, kind: "turn", messages })),
    ),
  ),
  others: fc.constant([]),
  current: turn,
});

it("orphan tool result: any request fits the context, holds the current turn, and pairs every call", () => {
  let built = 0;
  fc.assert(
    fc.property(material, (given) => {
      const request = buildRequest(given);
      if (!request) return;
      built++;
      expect(requestTokens(request) + request.maxOutputTokens).toBeLessThanOrEqual(given.contextTokens);
      expect(request.messages.at(-given.current.length)).toEqual({
        role: "user",
        text: given.current[0].text,
      });
      expect(request.messages[0]?.role).toBe("user");
      let awaited: string[] = [];
      for (const message of request.messages) {
        if (message.role === "tool") expect(message.callId).toBe(awaited.shift());
        else expect(awaited).toEqual([]);
        if (message.role === "assistant") awaited = message.calls.map(({ id }) => id);
      }
      expect(awaited).toEqual([]);
    }),
    { seed: 4521, numRuns: 300 },
  );
  expect(built).toBeGreaterThan(200);
});

it("cuts text to a number of tokens without splitting a character", () => {
  fc.assert(
    fc.property(text, fc.integer({ min: 40, max: 500 }), (given, tokens) => {
      const cut = clipToTokens(given, tokens);
      expect(estimateTokens(cut)).toBeLessThanOrEqual(tokens + 1);
      expect(() => encodeURIComponent(cut)).not.toThrow();
      if (estimateTokens(given) < tokens) expect(cut).toBe(given);
    }),
    { seed: 4521 },
  );
});

it("keeps the default prompt with its tools under 2,000 tokens, and each request a prefix of the next", async () => {
  const scene = await stage();
  let count = 0;
  scene.ai.respond = () => `Reply ${++count}.`;
  const thread = await scene.chat.mention(scene.alice, scene.support, "one");
  await scene.see(thread, "Reply 1.");
  await scene.chat.say(scene.alice, thread, "two");
  await scene.see(thread, "Reply 2.");

  const [first, second] = scene.ai.requests.map(({ body }) => body);
  expect(estimateTokens(JSON.stringify([first?.messages, first?.tools]))).toBeLessThan(2000);
  expect(second?.tools).toEqual(first?.tools);
  expect(second?.messages?.slice(0, 2)).toEqual(first?.messages);
});
