import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { z } from "zod";
import { typedValue } from "../../src/agent/calls/typed-arguments.js";
import { readEvents } from "../../src/model/events.js";
import { asJsonText, asObject } from "../../src/model/loose-json.js";
import type { JsonObject } from "../../src/ports/json.js";
import { checkArguments, parseWithZod } from "../../src/tools/arguments.js";
import { undoOf } from "../../src/tools/cards/traits.js";
import { markLongNumbers, writeExactly } from "../../src/util/long-numbers.js";

const ID = "7312345678901234567";

function check(id: z.ZodType, json: string) {
  const schema = z.object({ id });
  const parameters = z.toJSONSchema(schema, { io: "input" }) as JsonObject;
  return checkArguments({ name: "t", description: "", parameters }, json, (given) =>
    parseWithZod(schema, given),
  );
}

it("reads and writes any JSON with its digits and texts unchanged", () => {
  fc.assert(
    fc.property(fc.bigInt(), fc.string({ unit: fc.constantFrom("\\", '"', ID, " ") }), (number, text) => {
      const json = `[${JSON.stringify(text)},${number},1.5]`;
      expect(writeExactly(JSON.parse(markLongNumbers(json)))).toBe(json);
    }),
  );
});

it("gives a tool in code a long number as text, and never rounded", async () => {
  expect(await check(z.string(), `{"id":${ID}}`)).toEqual({ args: { id: ID } });
  expect(await check(z.array(z.string()), `{"id":"[${ID}]"}`)).toEqual({ args: { id: [ID] } });
  for (const number of [z.number(), z.int(), z.coerce.number()]) {
    expect(await check(number, `{"id":${ID}}`)).toEqual({ problem: expect.stringContaining("too large") });
  }
});

it("lets nothing round a number on its way to being checked", async () => {
  expect(typedValue(`[${ID}]`, { type: "array" })).toEqual([ID]);
  const events = readEvents(Readable.from([Buffer.from(`{"arguments":{"id":${ID}}}`)]), () => {});
  expect(asJsonText(asObject((await events.next()).value).arguments)).toBe(`{"id":${ID}}`);
  const undo = { tool: "t", args: () => ({ id: Number(ID) }) };
  expect(undoOf({ undo }, {}, "", "")).toEqual({ problem: expect.stringContaining("too large") });
});
