import { parse, stringify } from "yaml";
import type { Json } from "../../ports/json.js";
import { parseJson } from "../../ports/json.js";

/** An HTTP tool's result begins with its status, and an MCP tool's may put words ahead of its JSON. */
const WORDS_THEN_JSON = /^(?:HTTP 2\d\d[^\n]*\n|(.*?)\n\n)??([{[].*)$/s;

/** A tool's result as data, where it is or ends in JSON. Numbers in text stay text, so that each digit is kept. */
export function dataIn(text: string): { words?: string; data: Json } | undefined {
  const [, words, json = ""] = WORDS_THEN_JSON.exec(text.trim()) ?? [];
  if (parseJson(json) === undefined) return undefined;
  return { words, data: parse(json, { schema: "failsafe", uniqueKeys: false }) };
}

/** JSON becomes a line for each value, which is easier to read and to compare. */
export function asLines(text: string): string {
  const found = dataIn(text);
  if (!found) return text;
  return [found.words, stringify(found.data, { schema: "failsafe", lineWidth: 0 })]
    .filter(Boolean)
    .join("\n")
    .trimEnd();
}
