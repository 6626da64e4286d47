import { expect, it } from "vitest";
import { asLines } from "../../src/tools/cards/results.js";
import { fillArguments, fillTitle } from "../../src/tools/cards/templates.js";
import { undoOf } from "../../src/tools/cards/traits.js";

const undoAfter = (text: string) =>
  undoOf({ undo: { tool: "cancel", args: { id: "{result.id}" } } }, {}, text, text);

it.each([
  ['{"id":7}', 7],
  ['HTTP 201 Created\r\n{\r\n  "id": "007"\r\n}\r\n', "007"],
  ['Created\n{"id":7}\nstderr:\nslow', 7],
  ['{"id":12345678901234567891}', "12345678901234567891"],
])("finds an undo's id in %j", (text, id) => {
  expect(undoAfter(text)).toMatchObject({ args: { id } });
});

it.each(['{"id":null}', "{}", "Created 7", '{"id":7'])("offers no undo after %j", (text) => {
  expect(undoAfter(text)).toEqual({ problem: "there is no result.id to fill in" });
});

it.each([
  [
    'HTTP 200 OK\n{"total":69.80,"paid":true,"note":null,"tags":[]}',
    "total: 69.80\npaid: true\nnote: null\ntags: []",
  ],
  ["  a\n- b\n+ c", "  a\n- b\n+ c"],
  ["[draft] not JSON [yet]", "[draft] not JSON [yet]"],
])("lays the preview %j out", (text, lines) => {
  expect(asLines(text)).toBe(lines);
});

it("fills in one pass, keeps types, and leaves an optional argument out", () => {
  const args = { order: 7, note: "{order}", customer: { name: "Ann" } };
  expect(fillTitle("Refund {order} to {customer.name}: {note} {tip}", args)).toBe(
    "Refund 7 to Ann: {order} (none)",
  );
  expect(fillArguments({ id: "{order}", path: "orders/{order}", tip: "{tip}", full: true }, args)).toEqual({
    id: 7,
    path: "orders/7",
    full: true,
  });
  expect(() => fillArguments({ path: "tips/{tip}" }, args)).toThrow("no tip");
});
