import type { SheetCell } from "../../knowledge/readers/sheets.js";
import { RefusedError } from "../../ports/errors.js";
import { isObject, type Json, type JsonObject, parseJson } from "../../ports/json.js";
import { quoteNumbers } from "../../util/long-numbers.js";
import { type PackedTable, TABLE_LIMITS } from "../table.js";
import { buildTable, conventionOf, tidy } from "./build.js";
import { withoutTotals } from "./totals.js";

/** It may have more digits than a double holds. */
const LONG_INTEGER = /^-?\d{16,}$/;
const DEPTH = 2;

/** The table of a tool's result, if that holds records: alone, under a key, or between lines of text. */
export function readRecords(text: string): PackedTable | undefined {
  const start = text.search(/^[{[]/m);
  if (start === -1) return undefined;
  const end = Math.max(...["}\n", "]\n", "}\r", "]\r"].map((ending) => `${text}\n`.lastIndexOf(ending))) + 1;
  const json = text.slice(start, end);
  if (parseJson(json) === undefined) return undefined;
  const data = parseJson(quoteNumbers(json, (number) => LONG_INTEGER.test(number)));
  const [longest, ...others] = listsIn(data, DEPTH, []).sort((a, b) => b.records.length - a.records.length);
  if (!longest) return undefined;
  const { records } = longest;

  const places = new Map<string, number>();
  const body = records.map((record) => {
    const row: SheetCell[] = [];
    for (const [name, value] of fieldsOf(record, DEPTH)) {
      if (!places.has(name)) places.set(name, places.size);
      if (places.size > TABLE_LIMITS.columns)
        throw new RefusedError(`It has more than ${TABLE_LIMITS.columns} columns, which is the limit.`);
      row[places.get(name) ?? 0] = tidy(value);
    }
    return Array.from(row, (cell) => cell ?? null);
  });
  if (places.size === 0) return undefined;
  const convention = conventionOf(body, ".");
  // A program's records are all kept, whatever they look like.
  const hasTotals = withoutTotals(body, convention.mark).body.length < body.length;
  const doubts = hasTotals ? ["Some of its records look like totals of others. Leave them out of sums."] : [];
  if (others.length > 0) {
    const left = others.map(({ path, records }) => `${path} (${records.length})`).join(", ");
    doubts.push(`It holds the result's longest list, ${longest.path}. Not in it: ${left}.`);
  }
  const header = [...places.keys()].map(tidy);
  return buildTable({ header, body, doubts, remarks: [] }, convention);
}

function listsIn(
  data: Json | undefined,
  depth: number,
  keys: string[],
): { path: string; records: JsonObject[] }[] {
  if (Array.isArray(data)) return data.every(isObject) ? [{ path: keys.join("."), records: data }] : [];
  return isObject(data) && depth > 0
    ? Object.entries(data).flatMap(([key, value]) => listsIn(value, depth - 1, [...keys, key]))
    : [];
}

/** `customer.name` is `customer_name`. A list stays JSON, which SQL can open. */
function fieldsOf(record: JsonObject, depth: number): [string, SheetCell][] {
  return Object.entries(record).flatMap(([name, value]): [string, SheetCell][] => {
    if (isObject(value) && depth > 0)
      return fieldsOf(value, depth - 1).map(([inner, cell]) => [`${name}_${inner}`, cell]);
    return [[name, typeof value === "object" && value !== null ? JSON.stringify(value) : value]];
  });
}
