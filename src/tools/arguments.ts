import type { z } from "zod";
import { LIMITS } from "../agent/limits.js";
import { messageOf } from "../agent/ports/errors.js";
import { isObject, type Json, type JsonObject } from "../agent/ports/json.js";
import type { ToolSpec } from "../agent/ports/model.js";
import { clip } from "../text.js";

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
  if (json.length > LIMITS.argumentCharacters) {
    return { problem: `they are over the limit of ${LIMITS.argumentCharacters} characters.` };
  }
  let given: unknown;
  try {
    given = JSON.parse(json.trim() || "{}");
  } catch (error) {
    return { problem: `they are not valid JSON (${messageOf(error)}).` };
  }
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    return { problem: "they must be a JSON object." };
  }
  const flaw = flawIn(given, LIMITS.argumentDepth);
  if (flaw) return { problem: flaw };

  const stray = strayKeyIn(given as JsonObject, parameters);
  return stray ? { problem: stray } : { args: given as JsonObject };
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

export async function parseWithZod(schema: z.ZodType, given: JsonObject): Promise<Checked> {
  const parsed = await schema.safeParseAsync(given);
  if (!parsed.success) {
    // Many models write null for an argument that they mean to leave out.
    const isRefused = (key: string): boolean => parsed.error.issues.some(({ path }) => path[0] === key);
    const present = Object.entries(given).filter(([key, value]) => value !== null || !isRefused(key));
    if (present.length < Object.keys(given).length) return parseWithZod(schema, Object.fromEntries(present));
    const issues = parsed.error.issues.slice(0, MOST_ISSUES);
    return {
      problem: issues
        .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
        .join("; "),
    };
  }
  if (!isPlainJson(parsed.data)) {
    return { problem: "its schema turns them into something other than JSON, which its author must fix." };
  }
  return { args: JSON.parse(JSON.stringify(parsed.data)) as JsonObject };
}

function flawIn(value: unknown, depthLeft: number): string | undefined {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return "a number is too large to keep every digit.";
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
