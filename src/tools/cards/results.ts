import { stringify } from "yaml";
import { type Json, parseJson } from "../../ports/json.js";
import { quoteNumbers } from "../../util/long-numbers.js";

/** Whole lines, since a result may put a status or words before its JSON, and a command's errors after. */
const JSON_START = /^[{[]/m;
const JSON_LINES = /^.*[}\]]$/msy;
const HTTP_SUCCESS = /^HTTP 2\d\d.*/;
/** Laying out more would hold up other conversations. */
const LONGEST_JSON = 200_000;

/** The JSON in a tool's result, and the words around it. A number stays text where it would lose a digit. */
export function dataIn(text: string): { before: string; data: Json; after: string } | undefined {
  const start = text.length <= LONGEST_JSON ? text.search(JSON_START) : -1;
  const [json = ""] = (start !== -1 && new RegExp(JSON_LINES).exec(text.slice(start))) || [];
  if (parseJson(json) === undefined) return undefined;
  const exact = quoteNumbers(json, (number) => String(Number(number)) !== number);
  return { before: text.slice(0, start), data: JSON.parse(exact), after: text.slice(start + json.length) };
}

/** JSON becomes a line for each value, which is easier to read and to compare. */
export function asLines(text: string): string {
  const { before, data, after } = dataIn(text) ?? { before: text };
  const asWritten = (_key: unknown, value: Json): Json =>
    typeof value === "object" && value !== null ? value : String(value);
  const lines = data === undefined ? "" : stringify(data, asWritten, { schema: "failsafe", lineWidth: 0 });
  return (
    [before.replace(HTTP_SUCCESS, ""), lines, after ?? ""]
      .map((part) => part.replace(/^\n+/, "").trimEnd())
      .filter(Boolean)
      .join("\n") || text
  );
}
