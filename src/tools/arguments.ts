import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { LIMITS } from "../agent/index.js";
import { messageOf } from "../ports/errors.js";
import { isObject, type Json, type JsonObject, leavesOf, valueAt } from "../ports/json.js";
import type { ToolSpec } from "../ports/model.js";
import type { Arguments } from "../ports/tools.js";
import { isLongInteger, quoteLongIntegers } from "../util/long-numbers.js";
import { clip } from "../util/text.js";
import { repair } from "./repair.js";

const MOST_ISSUES = 10;
const TOO_LARGE = "a number is too large to keep every digit.";

export type Checked = Arguments | { problem: string };

/** Turns what a model or a person wrote into the JSON that will be stored, shown and run. */
export async function checkArguments(
  spec: ToolSpec,
  json: string,
  validate: (given: JsonObject) => Checked | Promise<Checked>,
): Promise<Checked> {
  const attempt = async (given: JsonObject): Promise<Checked> => {
    const problem = flawIn(given, LIMITS.argumentDepth) ?? strayKeyIn(given, spec.parameters);
    try {
      const checked = problem ? { problem } : await validate(given);
      return "args" in checked && wasRounded(given, checked.args) ? { problem: TOO_LARGE } : checked;
    } catch (error) {
      return { problem: messageOf(error) };
    }
  };
  const read = readArguments(json);
  let checked = "args" in read ? await attempt(read.args) : read;
  // Only what was refused is repaired, since a schema may take more than it shows.
  if ("args" in read && "problem" in checked && !flawIn(read.args, LIMITS.argumentDepth)) {
    const repaired = repair(read.args, spec.parameters);
    if (!isDeepStrictEqual(repaired, read.args)) checked = await attempt(repaired);
  }
  return "args" in checked ? checked : invalid(spec, checked.problem);
}

const invalid = ({ name }: ToolSpec, reason: string): Checked => ({
  problem: `Invalid arguments for ${name}: ${clip(reason, 1500)}`,
});

function readArguments(json: string): Checked {
  if (json.length > LIMITS.argumentCharacters) {
    return { problem: `they are over the limit of ${LIMITS.argumentCharacters} characters.` };
  }
  let given: unknown;
  try {
    given = parseExactly(json.trim() || "{}");
    // Some models write the object as a string.
    if (typeof given === "string" && given.startsWith("{")) given = parseExactly(given);
  } catch (error) {
    return { problem: `they are not valid JSON (${messageOf(error)}).` };
  }
  return isObject(given) ? { args: given } : { problem: "they must be a JSON object." };
}

/** A long whole number becomes text, which is how it is stored, shown and audited. */
function parseExactly(json: string): unknown {
  // First as it was written, so that an error names the right place.
  const parsed: unknown = JSON.parse(json);
  const quoted = quoteLongIntegers(json);
  return quoted === json ? parsed : JSON.parse(quoted);
}

/** A schema that coerces text to numbers would round a long one in silence. */
function wasRounded(given: JsonObject, validated: JsonObject): boolean {
  const rounded = new Set<Json>(leavesOf(given).filter(isLongInteger).map(Number));
  return rounded.size > 0 && leavesOf(validated).some((leaf) => rounded.has(leaf));
}

/** A misspelt key would be dropped or ignored in silence, and the call would run without it. */
function strayKeyIn(value: Json | undefined, schema: Json | undefined): string | undefined {
  if (!isObject(schema)) return undefined;
  if (Array.isArray(value)) return value.map((item) => strayKeyIn(item, schema.items)).find(Boolean);
  if (!isObject(value)) return undefined;
  const alternatives = (schema.anyOf ?? schema.oneOf ?? []) as JsonObject[];
  const shapes = [schema, ...alternatives].filter(({ properties }) => isObject(properties));
  const [shape] = shapes;
  if (!shape || shapes.length > 1) return undefined;

  const properties = shape.properties as JsonObject;
  const known = Object.keys(properties);
  const stray =
    shape.additionalProperties || shape.patternProperties
      ? undefined
      : Object.keys(value).find((key) => !known.includes(key));
  if (stray !== undefined) return `there is no "${stray}". It takes: ${known.join(", ") || "nothing"}.`;
  return known.map((key) => strayKeyIn(value[key], properties[key])).find(Boolean);
}

export const isEmpty = (value: Json): boolean => value === null || value === "";

export async function parseWithZod(schema: z.ZodType, given: JsonObject): Promise<Checked> {
  const parsed = await schema.safeParseAsync(given);
  if (!parsed.success) {
    // Many models write null or "" for an argument that they mean to leave out.
    const isRefused = (key: string): boolean => parsed.error.issues.some(({ path }) => path[0] === key);
    const present = Object.entries(given).filter(([key, value]) => !isEmpty(value) || !isRefused(key));
    const without =
      present.length < Object.keys(given).length && (await parseWithZod(schema, Object.fromEntries(present)));
    if (without && "args" in without) return without;
    const issues = parsed.error.issues.slice(0, MOST_ISSUES);
    return { problem: issues.map((issue) => explain(issue, given)).join("; ") };
  }
  if (!isPlainJson(parsed.data)) {
    return { problem: "its schema turns them into something other than JSON, which its author must fix." };
  }
  return { args: JSON.parse(JSON.stringify(parsed.data)) as JsonObject };
}

function explain(issue: z.core.$ZodIssue, given: JsonObject): string {
  const path = issue.path.map(String);
  const wantsNumber = issue.code === "invalid_type" && issue.expected === "number";
  const message = wantsNumber && isLongInteger(valueAt(given, path)) ? TOO_LARGE : issue.message;
  return path.length > 0 ? `${path.join(".")}: ${message}` : message;
}

function flawIn(value: unknown, depthLeft: number): string | undefined {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return TOO_LARGE;
  }
  if (typeof value !== "object" || value === null) return undefined;
  if (depthLeft === 0) return `they are nested more than ${LIMITS.argumentDepth} levels deep.`;
  return Object.values(value)
    .map((child) => flawIn(child, depthLeft - 1))
    .find(Boolean);
}

function isPlainJson(value: unknown): boolean {
  if (value === null || ["undefined", "string", "boolean"].includes(typeof value)) return true;
  if (typeof value !== "object") return Number.isFinite(value);
  return (
    (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) &&
    Object.values(value).every(isPlainJson)
  );
}
