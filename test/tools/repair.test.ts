import { expect, it } from "vitest";
import type { Json, JsonObject } from "../../src/ports/json.js";
import { checkArguments } from "../../src/tools/arguments.js";
import { describeArguments } from "../../src/tools/mcp/arguments.js";

const list = (items: JsonObject) => ({ type: "array", items });
const TEXT = { type: "string" };
const INTEGER = { type: "integer" };
const { parameters, validate } = describeArguments({
  type: "object",
  properties: {
    limit: INTEGER,
    price: { type: "number" },
    isOpen: { type: "boolean" },
    note: TEXT,
    owner: { type: ["string", "null"] },
    state: { type: "string", enum: ["open", "closed"] },
    labels: list(TEXT),
    ids: list(INTEGER),
    either: { anyOf: [TEXT, INTEGER] },
    filter: { type: "object", properties: { limit: INTEGER, needed: INTEGER }, required: ["needed"] },
    tree: { $ref: "#/$defs/tree" },
  },
  $defs: { tree: { anyOf: [INTEGER, list({ $ref: "#/$defs/tree" })] } },
});
const check = (args: Json) =>
  checkArguments({ name: "find", description: "", parameters }, JSON.stringify(args), validate);

it.each<[Json, Json]>([
  [
    { limit: "5", price: " -1.5 ", isOpen: "True", note: 7 },
    { limit: 5, price: -1.5, isOpen: true, note: "7" },
  ],
  [
    { labels: '["urgent"]', ids: ["1", 2] },
    { labels: ["urgent"], ids: [1, 2] },
  ],
  [
    { labels: "urgent", ids: "3" },
    { labels: ["urgent"], ids: [3] },
  ],
  [{ state: "", limit: "", labels: null, note: null }, {}],
  [{ state: "Open" }, { state: "open" }],
  [{ filter: '{"needed": "1", "limit": null}' }, { filter: { needed: 1 } }],
  [{ tree: ["1", ["2"]] }, { tree: [1, [2]] }],
  ['{"limit": 5}', { limit: 5 }],
  [{ ids: "[9007199254740993]" }, { ids: ["9007199254740993"] }],
  // What the schema takes may be meant, as to clear a field.
  [
    { limit: "5", note: "", owner: null, either: "5" },
    { limit: 5, note: "", owner: null, either: "5" },
  ],
])("Loosely typed arguments: %j becomes %j", async (given, args) => {
  expect(await check(given)).toEqual({ args });
});

it.each<JsonObject>([
  { limit: "5.5" },
  { limit: "007" },
  { price: "9007199254740993.5" },
  { price: "1,500" },
  { price: "$5" },
  { price: "1e999" },
  { isOpen: "yes" },
  { isOpen: 1 },
  { note: 1.1 },
  { state: "opened" },
  { labels: "a, b" },
  { labels: "['a']" },
  { labels: "None" },
  { filter: { needed: "" } },
  { tree: "x" },
  { limt: "5" },
])("%j has no one meaning, and is refused", async (given) => {
  expect(await check(given)).toEqual({ problem: expect.stringContaining("Invalid arguments for find") });
});
