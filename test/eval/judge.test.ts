import { expect, test } from "vitest";
import { parseCases } from "../../src/eval/files.js";
import { unmet } from "../../src/eval/judge.js";

function judge(expectation: string, seen: object) {
  const { cases, problems } = parseCases(
    `- name: a\n  steps:\n  - say: b\n    expect: ${expectation}`,
    "a.yaml",
  );
  expect(problems).toEqual([]);
  return unmet(cases[0].steps[0].expect, { calls: [], said: [], cited: [], ...seen });
}
const call = (tool: string, args = {}, outcome = "ok") => ({ tool, args, outcome });

test.each([
  ["{n: 30}", { n: 30, other: 1 }, true],
  ["{n: 30.00}", { n: 30 }, true],
  ["{n: 30}", { n: "30" }, true],
  ["{n: 30}", { n: 300 }, false],
  ["{n: 30}", {}, false],
  ['{n: ""}', { n: 0 }, false],
  ["{id: 007}", { id: "007" }, true],
  ["{id: 7312345678901234567}", { id: "7312345678901234568" }, false],
  ["{at: 09:30, on: 2030-01-15}", { at: "09:30", on: "2030-01-15" }, true],
  ["{force: true}", { force: true }, true],
  ["{force: true}", { force: false }, false],
  ["{reason: null}", {}, true],
  ["{reason: null}", { reason: "x" }, false],
  ["{to: {tier: gold}}", { to: { tier: "gold", id: 1 } }, true],
  ["{tags: [a]}", { tags: ["a", "b"] }, false],
  ["{title: {contains: lid}}", { title: "A new Lid" }, true],
  ["{title: {contains: lid}}", { title: "Spout" }, false],
])("the arguments %s against %j: %s", (args, given, holds) => {
  const missed = judge(`{calls: {tool: t, args: ${args}}}`, { calls: [call("t", given)] });
  expect(missed).toHaveLength(holds ? 0 : 1);
});

test.each([
  ["30", "Refunded **$30.00**.", true],
  ["30", "Refunded 30, as asked", true],
  ["30", "Refunded $300", false],
  ["30", "Refunded $1,030", false],
  ["30", "Refunded $30.50", false],
  ["30", "Refunded $30,000", false],
  ["24.5", "It is $24.50", true],
  ["24.5", "It is $24.55", false],
  ['"can\'t (yet)"', "I **can’t**\n(yet)", true],
  ["[a.b]", "axb", false],
  ["[tea, pot]", "tea", false],
  ["{any: [ten, 10]}", "Ten days", true],
])("says %s against %j: %s", (says, text, holds) => {
  expect(judge(`{says: ${says}}`, { said: [text] })).toHaveLength(holds ? 0 : 1);
});

test("each expected call needs a valid call of its own, in any order", () => {
  const two = "{calls: [t, {tool: t, args: {n: 1}}]}";
  expect(judge(two, { calls: [call("t", { n: 1 }), call("t", { n: 2 })] })).toEqual([]);
  expect(judge(two, { calls: [call("t", { n: 1 })] })).toEqual(["call t n=1"]);
  expect(judge("{calls: [t, t]}", { calls: [call("t")] })).toEqual(["call t"]);
  expect(judge("{calls: t}", { calls: [call("t", {}, "invalid")] })).toEqual(["call t"]);
});

test("a call that must not happen counts even if it was invalid", () => {
  const calls = [call("t", { n: 1 }, "invalid")];
  expect(judge("{calls: [], notCalls: [t, u, {tool: t, args: {n: 2}}]}", { calls })).toEqual([
    "no call",
    "no call t",
  ]);
});

test("a question is a card or a question mark, and only a card is one too many", () => {
  const card = { calls: [call("ask_user", {}, "waiting")] };
  expect(judge("{asks: true}", card)).toEqual([]);
  expect(judge("{asks: true}", { said: ["Which order?"] })).toEqual([]);
  expect(judge("{asks: true}", { said: ["See https://example.com/?a=1"] })).toEqual(["a question"]);
  expect(judge("{asks: false}", card)).toEqual(["no question"]);
  expect(judge("{asks: false}", { said: ["Done. Anything else?"] })).toEqual([]);
});

test("a file is cited by its whole name or path", () => {
  expect(judge("{cites: [faq.md, hr/faq.md, aq.md]}", { cited: ["hr/faq.md"] })).toEqual(["cites aq.md"]);
});
