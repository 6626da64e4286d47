import { expect, test } from "vitest";
import { loadCases } from "../../src/eval/files.js";
import { folderWith, refusalOf, SAVED_AS } from "../config/support.js";

const CASE = `- name: Grüße
  results: {stock: {left: 3, id: 007, sold: false}}
  steps:
    - say: 4521
      expect: {says: 30.50}
`;
const withStep = (step: string) => `- name: a\n  steps:\n    - ${step}\n`;

test.each(SAVED_AS)("a file saved as %s keeps its text as typed, and its results' types", (_, save) => {
  const [{ name, results, steps }] = loadCases(
    folderWith({ "evals/a.YML": save(CASE), "evals/._a.yml": "\0" }),
  );
  expect([name, steps[0].say, steps[0].expect.says]).toEqual(["Grüße", "4521", [["30.50"]]]);
  expect(results.get("stock")).toEqual({ left: 3, id: "007", sold: false });
});

test.each([
  [withStep("say: hi"), /a.yaml:2: steps expect nothing/],
  [withStep("{say: hi, expect: {says: []}}"), /expect nothing/],
  [
    withStep("{say: hi, expect: {call: refund}}"),
    /:3: steps.expect.call is not a known key. Did you mean calls/,
  ],
  [withStep("{say: hi, press: Approve, expect: {calls: []}}"), /either say or press/],
  [withStep("{say: hi, text: x, expect: {calls: []}}"), /steps.text fills in a button's form/],
  [withStep("say: refund order #4521\n      expect: {calls: []}"), /:3: say is misread.*"quotes"/],
  [withStep("{say: hi, expect: {says: “30”}}"), /straight ones/],
  [withStep("{say: hi, expect: {calls: [{args: {a: 1}}]}}"), /calls.tool/],
  ["- steps: [{say: hi, expect: {calls: []}}]", /:1: name/],
  ["just words", /must be a list/],
  [CASE + CASE, /a.yaml:6: the case at evals\/a.yaml:1 has this name/],
])("%j is refused with its line", (text, message) => {
  expect(refusalOf(() => loadCases(folderWith({ "evals/a.yaml": text })))).toMatch(message);
});

test("no case is passed over in silence", () => {
  expect(refusalOf(() => loadCases(folderWith()))).toMatch(/no cases in .*evals/);
  const hidden = folderWith({ "evals/a.yaml": CASE, "evals/b.yaml.txt": CASE });
  expect(refusalOf(() => loadCases(hidden))).toMatch(/b.yaml.txt is not read/);
});
