import { closest, distance } from "fastest-levenshtein";
import type { OfferedTool } from "../../ports/tools.js";
import { code } from "../../util/wording.js";
import { parametersOf } from "../calls/typed-arguments.js";

const LONGEST_COMMAND = 500;
const ATTEMPT = /^[`/!]*(run\s+)?([\w-]+)(.*?)`*$/is;
/** A value, which may be quoted and may follow `key=` or `key:`. */
const VALUE = /(?:([\w.-]+)\s*[=:]\s*)?("[^"]*"|[^\s,()]+)/g;

/** For a message that was probably meant to run one of these tools: the command that would. It runs nothing. */
export function hintFor(text: string, tools: OfferedTool[]): string | undefined {
  if (text.length > LONGEST_COMMAND) return undefined;
  const [, run, word = "", rest = ""] = ATTEMPT.exec(text.trim()) ?? [];
  const tool = toolLike(word.toLowerCase(), tools);
  // "refund policy" is a question for the documents, and "refund 4521" is not.
  if (!tool || !(run || /[_-]/.test(word) || /^[\s(]+([#$]?\d|[\w.-]+=)/.test(rest))) return undefined;
  const command = ["run", tool.name, ...pairsFor(tool, rest)].join(" ");
  return `Did you mean ${code(command)}? With no model set, I need it in just that form. \`tools\` lists each tool's keys.`;
}

function toolLike(word: string, tools: OfferedTool[]): OfferedTool | undefined {
  const byName = new Map(
    tools.filter(({ summary }) => summary).map((tool) => [tool.name.toLowerCase(), tool]),
  );
  if (byName.size === 0) return undefined;
  const name = closest(word, [...byName.keys()]);
  return distance(word, name) <= Math.min(2, name.length / 3) ? byName.get(name) : undefined;
}

/** Values with no key go to the required keys in order, unless there are too many to be anything but a sentence. */
function pairsFor(tool: OfferedTool, text: string): string[] {
  const keys = [...parametersOf(tool).keys()];
  const { required } = tool.parameters;
  const named = new Map<string, string>();
  const loose: string[] = [];
  for (const [, key = "", value = ""] of text.matchAll(VALUE)) {
    if (keys.includes(key)) named.set(key, value);
    else if (!keys.includes(value)) loose.push(value.replace(/^[#$](?=\d)/, ""));
  }
  const missing = keys.filter((key) => Array.isArray(required) && required.includes(key) && !named.has(key));
  const guesses = loose.length <= missing.length ? loose : [];
  return [
    ...missing.map((key, index) => `${key}=${guesses[index] ?? "…"}`),
    ...[...named].map(([key, value]) => `${key}=${value}`),
  ];
}
