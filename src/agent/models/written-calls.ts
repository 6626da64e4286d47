import { randomUUID } from "node:crypto";
import { isObject, type Json, parseJson } from "../../ports/json.js";
import { type AssistantMessage, BadSample, type ToolRequest, type ToolSpec } from "../../ports/model.js";
import { markLongNumbers, writeExactly } from "../../util/long-numbers.js";
import { blankCode } from "../../util/markdown/regions.js";

// A server with no tool parser, or one that misses, passes a model's call on as text.

/** How chat templates open a call. */
const OPENERS = [
  "<tool_call>",
  "<tool_calls>",
  "<toolcall>",
  "<tool>",
  "<tools>",
  "<function_call>",
  "<function_calls>",
  "<function=",
  "<invoke name=",
  "<minimax:tool_call>",
  "<|tool_call",
  "<|python_tag|>",
  "<|channel|>commentary",
  "<｜tool▁call",
  "<｜DSML｜",
  "[TOOL_CALLS]",
  "[TOOL_REQUEST]",
];
const ANY_OPENER = OPENERS.map((opener) => opener.replace(/[|[\]]/g, "\\$&")).join("|");
/** In the middle of a sentence, a tag that is followed by a word is being talked about. */
const OPENER = new RegExp(`(?:^|\\n)\\s*(?:${ANY_OPENER})|(?:${ANY_OPENER})(?! [a-z]|[.,:;?)"'])`, "i");
const WRAPPING =
  /<\/?\|?(?:tools?|tool_?calls?|function_calls?|python_tag)\|?>|\[(?:END_)?TOOL_\w+\]|^```\w*|```$/gi;
const STARTS_AS_JSON =
  /^\s*(```\w*\s*(<tool_call>\s*)?)?(\[\s*)?(\{\s*(["'](name|type|function|tool\w*|arguments|parameters)["']|["']\w*$|$)|$)/;
/** Also in a call that is not JSON, such as Python's form of it, in which some templates list the tools. */
const CALLED_NAME = /^[^{]*\{\s*["']name["']\s*:\s*["']([^"']+)["']\s*,\s*["']arguments["']/;

/** What is safe to show of text that is still streaming. */
export function beforeAnyCall(text: string): string {
  if (STARTS_AS_JSON.test(text)) return "";
  const start = openerIn(text);
  if (start !== undefined) return text.slice(0, start);
  const bracket = Math.max(text.lastIndexOf("<"), text.lastIndexOf("["), 0);
  const tail = text.slice(bracket).toLowerCase();
  return OPENERS.some((opener) => opener.toLowerCase().startsWith(tail)) ? text.slice(0, bracket) : text;
}

/** What to show of a reply that was cut short. JSON that names no tool is an answer. */
export function withoutCutCall(text: string, tools: ToolSpec[]): string {
  const doubleQuoted = text.replaceAll("'", '"');
  const isAnswer = STARTS_AS_JSON.test(text) && !tools.some(({ name }) => doubleQuoted.includes(`"${name}"`));
  return isAnswer ? text.slice(0, openerIn(text)) : beforeAnyCall(text);
}

/**
 * A reply that is nothing but calls in JSON becomes those calls, which then meet the same checks as
 * any. A call amid prose may be a quotation, so it is neither run nor shown: that throws a `BadSample`.
 */
export function withWrittenCalls(message: AssistantMessage, tools: ToolSpec[]): AssistantMessage {
  const { text } = message;
  const isTagged = openerIn(text) !== undefined;
  if (!isTagged && !STARTS_AS_JSON.test(text)) return message;
  const calls = callsIn(text);
  const names = calls?.map(({ name }) => name) ?? [CALLED_NAME.exec(text)?.[1]];
  const areOffered = names.every((name) => tools.some((tool) => tool.name === name));
  // It is JSON that was asked for.
  if (!isTagged && !areOffered) return message;
  if (message.calls.length > 0) return { ...message, text: beforeAnyCall(text).trim() };
  if (calls && tools.length > 0) return { role: "assistant", text: "", calls };
  throw new BadSample("malformed_call", "The model wrote a tool call as text.");
}

function openerIn(text: string): number | undefined {
  if (!OPENER.test(text)) return undefined;
  return OPENER.exec(blankCode(text))?.index;
}

function callsIn(text: string): ToolRequest[] | undefined {
  const pieces = text
    .trim()
    .split(WRAPPING)
    .flatMap((piece) => piece.split(/(?<=\})\s*\n(?=\{)/))
    .filter((piece) => piece.trim());
  const calls = pieces.flatMap((piece) => parseJson(markLongNumbers(piece)) ?? null).map(toCall);
  return calls.length > 0 && calls.every((call) => call !== undefined) ? calls : undefined;
}

function toCall(written: Json): ToolRequest | undefined {
  if (!isObject(written)) return undefined;
  if (isObject(written.function)) return toCall(written.function);
  const { name, arguments: args = written.parameters } = written;
  // With a description, it is a tool's definition.
  if (typeof name !== "string" || args === undefined || "description" in written) return undefined;
  const id = `call_${randomUUID().replaceAll("-", "")}`;
  return { id, name, arguments: typeof args === "string" ? args : writeExactly(args) };
}
