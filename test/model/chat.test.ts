import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { CallAssembler } from "../../src/model/chat/calls.js";
import { chunk, DONE, json, setUp } from "./harness.js";

const A = '{"order":1}';
const B = '{"order":2}';
const piece = (index?: number, id?: string, name?: string, args?: unknown) => ({
  index,
  id,
  function: { name, arguments: args },
});
const _ = undefined;

describe("tool calls", () => {
  it.each([
    ["no index", [piece(_, "a", "f", '{"order"'), piece(_, _, _, ":1}"), piece(_, "b", "f", B)]],
    ["one index and new ids", [piece(0, "a", "f", A), piece(0, "b", "f", ""), piece(0, _, _, B)]],
    ["no id", [piece(0, _, "f", A), piece(1, "", "f", B)]],
    ["neither index nor id", [piece(_, _, "f", A), piece(_, _, "f", ""), piece(_, _, _, B)]],
    ["one id for all", [piece(0, "a", "f", A), piece(1, "a", "f", B)]],
    [
      "id and name repeated",
      [piece(0, "a", "f", '{"order"'), piece(0, "a", "f", ":1}"), piece(1, "b", "f", B)],
    ],
    [
      "an id for each chunk",
      [piece(0, "a", "f", "{"), piece(0, "x", "", '"order":1}'), piece(1, "b", "f", B)],
    ],
    ["interleaving", [piece(0, "a", "f", "{"), piece(1, "b", "f", B), piece(0, _, _, '"order":1}')]],
    ["a late name", [piece(1, "a"), piece(1, _, "f", A), piece(2, "b", "f", B)]],
    ["objects as arguments", [piece(0, "a", "f", { order: 1 }), piece(1, "b", "f", { order: 2 })]],
    ["a placeholder", [piece(0, "a", "f", {}), piece(0, _, _, A), piece(1, "b", "f", B)]],
    ["a recap", [piece(0, "a", "f", A), piece(1, "b", "f", B), piece(0, "a", "f", A)]],
    ["an empty extra piece", [piece(0, "a", "f", A), piece(1, "b", "f", B), piece(2, "", "", null)]],
  ])("are assembled with %s, in one chunk or many, and finish reason stop", async (_name, pieces) => {
    const { ask, answer } = await setUp("chat");
    for (const groups of [[pieces], pieces.map((each) => [each])]) {
      answer({ chunks: [...groups.map((tool_calls) => chunk({ tool_calls })), chunk({}, "stop"), DONE] });
      const { calls } = (await ask()).message;
      expect(calls).toEqual(
        [A, B].map((args) => ({ id: expect.stringMatching(/./), name: "f", arguments: args })),
      );
      expect(calls[0]?.id).not.toBe(calls[1]?.id);
    }
  });

  it("are read from the older function_call field", async () => {
    const { ask, answer } = await setUp("chat");
    const pieces = [{ name: "f" }, { arguments: A }].map((function_call) => chunk({ function_call }));
    answer({ chunks: [...pieces, chunk({}, "function_call")] });
    expect((await ask()).message.calls).toMatchObject([{ name: "f", arguments: A }]);
  });

  it("come out the same for any chunk borders and any habit of the server", () => {
    const args = fc
      .dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }))
      .map((value) => JSON.stringify(value));
    const call = fc.record({ name: fc.constantFrom("f", "g"), args, cuts: fc.array(fc.nat()) });
    const habit = fc.record({
      index: fc.constantFrom("own", "zero", "none"),
      id: fc.constantFrom("first", "every", "none"),
      repeatsName: fc.boolean(),
      turns: fc.array(fc.nat()),
    });
    fc.assert(
      fc.property(fc.array(call, { minLength: 1, maxLength: 4 }), habit, (calls, { index, id, ...rest }) => {
        // On one index and with no id, a twin cannot be told from a recap.
        fc.pre(index !== "zero" || id !== "none" || new Set(calls.map((c) => c.args)).size === calls.length);
        const queues = calls.map(({ name, args, cuts }, n) => {
          const borders = [0, ...cuts.map((cut) => cut % args.length).sort((a, b) => a - b)];
          return borders.map((from, at) =>
            piece(
              { own: n, zero: 0, none: undefined }[index],
              id === "every" || (id === "first" && at === 0) ? `id${n}` : undefined,
              at === 0 || rest.repeatsName ? name : undefined,
              args.slice(from, borders[at + 1]),
            ),
          );
        });
        const canInterleave = index === "own" || (id === "every" && rest.repeatsName);
        const heads = canInterleave ? queues.map((queue) => queue.shift()) : [];
        const mixed = canInterleave ? rest.turns.map((turn) => queues[turn % queues.length]?.shift()) : [];

        const assembler = new CallAssembler();
        for (const delta of [...heads, ...mixed, ...queues.flat()]) {
          if (delta) assembler.add(JSON.parse(JSON.stringify(delta)));
        }
        expect(assembler.calls).toMatchObject(
          calls.map(({ name, args }, n) => ({ id: id === "none" ? "" : `id${n}`, name, arguments: args })),
        );
      }),
      { seed: 2024, numRuns: 1500 },
    );
  });
});

describe("streams", () => {
  const hi = chunk({ content: "Hi" });
  const stop = chunk({}, "stop");
  const line = (event: object) => `data:${JSON.stringify(event)}`;

  it.each([
    ["empty or missing choices", { chunks: [{ choices: [] }, hi, {}, { choices: [{}] }, stop, DONE] }],
    ["comments and pings", { chunks: [": wait\n\n", "event: ping\ndata: 1:30\n\n", "data:\n\n", hi, stop] }],
    ["null fields", { chunks: [{ ...hi, error: null }, chunk({ content: null, tool_calls: null }), DONE] }],
    ["[DONE] and no finish reason", { chunks: [hi, DONE], end: "stall" as const }],
    ["a cut after the finish reason", { chunks: [hi, stop], end: "cut" as const }],
    ["CRLF and no last blank line", { chunks: [`${line(hi)}\r\n\r\n`, line(stop)] }],
    ["the wrong content type", { chunks: [hi, DONE], headers: { "content-type": "application/json" } }],
    ["a recap of the message", { chunks: [hi, { choices: [{ message: { content: "Hi" } }] }, DONE] }],
    ["a refusal", { chunks: [chunk({ content: null, refusal: "Hi" }), stop] }],
    [
      "content in parts",
      {
        chunks: [
          chunk({
            content: [
              { type: "thinking", text: "Hm" },
              { type: "text", text: "Hi" },
            ],
          }),
          stop,
        ],
      },
    ],
  ])("are read with %s", async (_name, raw) => {
    const { ask, answer, deltas } = await setUp("chat");
    answer(raw);
    expect((await ask()).message).toEqual({ role: "assistant", text: "Hi", calls: [] });
    expect(deltas).toEqual(["Hi"]);
  });

  it("are read byte by byte", async () => {
    const { ask, answer } = await setUp("chat");
    async function* bytes() {
      for (const byte of Buffer.from(`${line(chunk({ content: "né😀" }, "stop"))}\n\n`)) {
        await new Promise(setImmediate);
        yield Uint8Array.of(byte);
      }
    }
    answer({ chunks: bytes() });
    expect((await ask()).message.text).toBe("né😀");
  });

  it("may be one plain JSON reply", async () => {
    const { ask, answer, deltas } = await setUp("chat");
    const message = {
      content: "<think>Hm</think>Hi",
      tool_calls: [piece(_, _, "f", A), piece(_, _, "f", A)],
    };
    answer(json({ choices: [{ message }], usage: { prompt_tokens: 5, completion_tokens: 2 } }));
    expect(await ask()).toMatchObject({
      message: { text: "Hi", calls: [{ arguments: A }, { arguments: A }] },
      tokens: 7,
    });
    expect(deltas).toEqual(["Hi"]);
  });

  it.each([
    ["cut_off", []],
    ["cut_off", [hi]],
    ["cut_off", [hi, 'data: {"choi']],
    ["filtered", [hi, chunk({}, "content_filter"), DONE]],
    ["server_error", [hi, chunk({}, "error"), DONE]],
    ["server_error", [hi, { error: "runner stopped" }, DONE]],
    ["server_error", [hi, "event: error\ndata: out of memory\n\n", DONE]],
    ["rate_limited", [hi, { choices: [{ error: { code: 429, message: "Busy upstream" } }] }, DONE]],
    ["context_overflow", [{ error: { code: "context_length_exceeded", message: "Too long" } }]],
  ])("fail as %s inside a 200 (%#)", async (code, chunks) => {
    const { ask, answer } = await setUp("chat");
    answer({ chunks });
    await expect(ask()).rejects.toMatchObject({ name: "ModelError", code });
  });
});

it("Server quirk: reasoning fields: reasoning, its details and thought signatures go back whole", async () => {
  const { askTwice, answer, sent } = await setUp("chat");
  const extra_content = { google: { thought_signature: "sig" } };
  const detail = { type: "reasoning.text", index: 0 };
  const sealed = ["one", "two"].map((data) => ({ type: "reasoning.encrypted", index: 0, data }));
  const chunks = [
    chunk({ reasoning: "Let me ", reasoning_details: [{ ...detail, text: "Let me ", signature: "" }] }),
    chunk({ reasoning: "see", reasoning_details: [{ ...detail, text: "see" }] }),
    chunk({ reasoning_details: [{ ...detail, signature: "signed" }, ...sealed] }),
    chunk(
      { tool_calls: [{ ...piece(_, "functions.f:0", "f", A), extra_content }, piece(_, "b", "f", B)] },
      "stop",
    ),
  ];
  answer({ chunks }, "OK");

  expect((await askTwice()).first.text).toBe("");
  expect(sent().body.messages?.[2]).toEqual({
    role: "assistant",
    content: null,
    reasoning: "Let me see",
    reasoning_details: [{ ...detail, text: "Let me see", signature: "signed" }, ...sealed],
    tool_calls: [
      { id: "functions.f:0", type: "function", function: { name: "f", arguments: A }, extra_content },
      { id: "b", type: "function", function: { name: "f", arguments: B } },
    ],
  });
});
