import { LIMITS } from "../agent/limits.js";
import { messageOf } from "../agent/ports/errors.js";
import type { JsonObject } from "../agent/ports/json.js";
import { clip } from "../agent/wording.js";
import type { Entry } from "./registry.js";

const MOST_ISSUES = 10;

/** Turns what a model or a person wrote into the JSON that will be stored, shown and run. */
export async function checkArguments(
  { spec, schema }: Entry,
  json: string,
): Promise<{ args: JsonObject } | { problem: string }> {
  const invalid = (reason: string): { problem: string } => ({
    problem: `Invalid arguments for ${spec.name}: ${clip(reason, 1000)}`,
  });
  if (json.length > LIMITS.argumentCharacters)
    return invalid(`they are over the limit of ${LIMITS.argumentCharacters} characters.`);
  try {
    const given: unknown = JSON.parse(json.trim() || "{}");
    if (typeof given !== "object" || given === null || Array.isArray(given))
      return invalid("they must be a JSON object.");
    const flaw = flawIn(given, LIMITS.argumentDepth);
    if (flaw) return invalid(flaw);

    // Zod would drop a misspelt key in silence, and the call would run without it.
    const known = Object.keys(spec.parameters.properties ?? {});
    const stray = spec.parameters.additionalProperties
      ? undefined
      : Object.keys(given).find((key) => !known.includes(key));
    if (stray !== undefined)
      return invalid(`there is no "${stray}". It takes: ${known.join(", ") || "nothing"}.`);

    const parsed = await schema.safeParseAsync(given);
    if (!parsed.success) {
      const issues = parsed.error.issues.slice(0, MOST_ISSUES);
      return invalid(
        issues
          .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
          .join("; "),
      );
    }
    if (!isPlainJson(parsed.data))
      return invalid("its schema turns them into something other than JSON, which its author must fix.");
    return { args: JSON.parse(JSON.stringify(parsed.data)) as JsonObject };
  } catch (error) {
    return invalid(
      error instanceof SyntaxError ? `they are not valid JSON (${error.message}).` : messageOf(error),
    );
  }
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
