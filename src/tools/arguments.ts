import type { z } from "zod";
import { LIMITS } from "../agent/limits.js";
import { messageOf } from "../agent/ports/errors.js";
import type { JsonObject } from "../agent/ports/json.js";
import type { ToolSpec } from "../agent/ports/model.js";
import { clip } from "../agent/wording.js";

const MOST_ISSUES = 10;

export type Checked = { args: JsonObject } | { problem: string };

/** Turns what a model or a person wrote into the JSON that will be stored, shown and run. */
export async function checkArguments(
  spec: ToolSpec,
  json: string,
  validate: (given: JsonObject) => Checked | Promise<Checked>,
): Promise<Checked> {
  try {
    const read = readArguments(spec, json);
    const checked = "args" in read ? await validate(read.args) : read;
    return "args" in checked ? checked : invalid(spec, checked.problem);
  } catch (error) {
    return invalid(spec, messageOf(error));
  }
}

const invalid = ({ name }: ToolSpec, reason: string): Checked => ({
  problem: `Invalid arguments for ${name}: ${clip(reason, 1500)}`,
});

function readArguments({ parameters }: ToolSpec, json: string): Checked {
  if (json.length > LIMITS.argumentCharacters)
    return { problem: `they are over the limit of ${LIMITS.argumentCharacters} characters.` };
  let given: unknown;
  try {
    given = JSON.parse(json.trim() || "{}");
  } catch (error) {
    return { problem: `they are not valid JSON (${messageOf(error)}).` };
  }
  if (typeof given !== "object" || given === null || Array.isArray(given))
    return { problem: "they must be a JSON object." };
  const flaw = flawIn(given, LIMITS.argumentDepth);
  if (flaw) return { problem: flaw };

  // A misspelt key would be dropped or ignored in silence, and the call would run without it.
  const known = Object.keys(parameters.properties ?? {});
  const takesMore = parameters.additionalProperties || parameters.patternProperties;
  const stray = takesMore ? undefined : Object.keys(given).find((key) => !known.includes(key));
  return stray === undefined
    ? { args: given as JsonObject }
    : { problem: `there is no "${stray}". It takes: ${known.join(", ") || "nothing"}.` };
}

export async function parseWithZod(schema: z.ZodType, given: JsonObject): Promise<Checked> {
  const parsed = await schema.safeParseAsync(given);
  if (!parsed.success) {
    // Many models write null for an argument that they mean to leave out.
    const present = Object.entries(given).filter(([, value]) => value !== null);
    if (present.length < Object.keys(given).length) return parseWithZod(schema, Object.fromEntries(present));
    const issues = parsed.error.issues.slice(0, MOST_ISSUES);
    return {
      problem: issues
        .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
        .join("; "),
    };
  }
  if (!isPlainJson(parsed.data))
    return { problem: "its schema turns them into something other than JSON, which its author must fix." };
  return { args: JSON.parse(JSON.stringify(parsed.data)) as JsonObject };
}

function flawIn(value: unknown, depthLeft: number): string | undefined {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    return "a number is too large to keep every digit.";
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
