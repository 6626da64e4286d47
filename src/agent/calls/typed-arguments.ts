import type { Json, JsonObject } from "../../ports/json.js";
import { quoteLongIntegers } from "../../util/long-numbers.js";

// Arguments as people type them, in a `run` command or a form.

export function parametersOf({ parameters = {} }: { parameters?: JsonObject }): Map<string, JsonObject> {
  return new Map(Object.entries((parameters.properties ?? {}) as Record<string, JsonObject>));
}

/** Text stays text wherever the schema takes it, so `007` and long ids keep every digit. */
export function typedValue(text: string, schema: JsonObject | undefined): Json {
  const types = typesOf(schema);
  if (types.includes("string")) return text;
  if (types.includes("array") && !text.startsWith("[")) {
    const items = text === "" ? [] : text.split(",");
    return items.map((item) => typedValue(item.trim(), schema?.items as JsonObject | undefined));
  }
  try {
    return JSON.parse(quoteLongIntegers(text)) as Json;
  } catch {
    // Validation will say what was expected instead.
    return text;
  }
}

function typesOf(schema: JsonObject | undefined): Json[] {
  if (!schema) return [];
  const alternatives = (schema.anyOf ?? schema.oneOf ?? []) as JsonObject[];
  return [schema.type ?? [], ...alternatives.map(typesOf)].flat();
}

const PAIR =
  /\s*([\w.-]+)=(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|[“”]([^“”]*)[“”]|‘([^’]*)’|((?!["'“‘])\S*))(?=\s|$)/sy;

/** Undefined unless the text is all `key=value` pairs. */
export function parsePairs(text: string): [string, string][] | undefined {
  const pairs: [string, string][] = [];
  const scanner = new RegExp(PAIR);
  while (scanner.lastIndex < text.length) {
    const [, key, doubleQuoted, ...others] = scanner.exec(text) ?? [];
    if (key === undefined) return undefined;
    const value = doubleQuoted?.replace(/\\(["\\])/g, "$1") ?? others.find((other) => other !== undefined);
    pairs.push([key, value ?? ""]);
  }
  return pairs;
}
