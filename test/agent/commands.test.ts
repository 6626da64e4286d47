import { expect, it } from "vitest";
import { showArguments } from "../../src/agent/approvals/arguments.js";
import { parseCommand } from "../../src/agent/commands/parse.js";
import { z } from "../../src/index.js";
import { stage } from "../support/scene.js";
import { lookupTool } from "../support/tools.js";

const parse = (text: string) => parseCommand(text, (name) => name === "refund");

it.each([
  ["help", { name: "help" }],
  [" Status? ", { name: "status" }],
  ["`tools`", { name: "tools" }],
  ["forget f3a90c, f1bbbb", { name: "forget", targets: ["f3a90c", "f1bbbb"] }],
  ["Run refund", { name: "run", tool: "refund", pairs: [] }],
  ["run refnud a=1", { name: "run", tool: "refnud", pairs: [["a", "1"]] }],
  ["run refund note=two words", { name: "run", tool: "refund" }],
  ['run refund note="never closed', { name: "run", tool: "refund" }],
])("reads %j as a command", (text, command) => {
  expect(parse(text)).toEqual(command);
});

it.each([
  ['a="x \\"y\\" z"', 'x "y" z'],
  ["a='it is'", "it is"],
  ["a=“from a phone”", "from a phone"],
  ["a=https://x.example/?b=c", "https://x.example/?b=c"],
  ["a=Done.", "Done."],
  ["a=", ""],
])("reads the value in %s", (pair, value) => {
  expect(parse(`run refund ${pair}`)).toMatchObject({ pairs: [["a", value]] });
});

it.each([
  "help me with a refund",
  "status of order 4521?",
  "forget it",
  "forget about the refund",
  "reset my password",
  "memory usage is high",
  "run the numbers",
  "run tests",
  "run refund for Ann",
  "tools are broken",
])("leaves %j to the model", (text) => {
  expect(parse(text)).toBeUndefined();
});

it("spells out on a card whatever could hide an argument", () => {
  expect(showArguments({ to: "a\u202eb```\u{e0041}", "x\ny": [1] })).toBe(
    'to: "a\\u202eb\\u0060\\u0060\\u0060\\udb40\\udc41"\n"x\\ny": [\n  1\n]',
  );
});

it("gives each value of a run command its schema's type", async () => {
  const schema = z.object({
    id: z.string(),
    n: z.number(),
    on: z.boolean(),
    tags: z.array(z.number()),
    where: z.object({ a: z.number() }),
  });
  const lookup = lookupTool({ schema });
  const scene = await stage({ tools: [lookup], model: false });
  const dm = await scene.chat.dm(scene.alice, `run lookup id=007 n=1.5 on=true tags=1,2 where='{"a":1}'`);
  await scene.see(dm, "found");
  expect(lookup.runs).toEqual([{ id: "007", n: 1.5, on: true, tags: [1, 2], where: { a: 1 } }]);
});

it("with no model, answers commands and gives any other message one line", async () => {
  const lookup = lookupTool();
  const scene = await stage({ tools: [lookup], model: false });
  const replies: [string, string | RegExp][] = [
    ["help", "these commands work"],
    ["tools", "`lookup order=`: Look an order up."],
    ["status", "Model: none"],
    ["memory", "No facts are saved"],
    ["stop", "Nothing is running"],
    ["run", "Write `run TOOL key=value"],
    ["run lookup order=x", "expected number"],
    ["run lookup order=1 order=2", "given twice"],
    ["help me please", /^No model is set: [^\n]*OPENAI_API_KEY[^\n]*$/],
  ];
  for (const [text, reply] of replies) await scene.see(await scene.chat.dm(scene.alice, text), reply);
  expect(lookup.runs).toEqual([]);
});
