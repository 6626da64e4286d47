import { isObject, type Json, type JsonObject } from "../../ports/json.js";
import { partsOf } from "../schema-parts.js";

const DEEPEST = 32;
const HOLDS_ONE = ["items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else"];
const HOLDS_LIST = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLDS_NAMED = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const DROPPED = ["$schema", "$id", "id", "$comment", "$async"];

const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** Rewrites a schema of any draft as 2020-12, with the parts that model providers insist on. */
export function normalise(given: Json, depth = 0): JsonObject {
  if (typeof given === "boolean") return given ? {} : { not: {} };
  if (!isObject(given)) throw new Error("a part of it is not a schema");
  if (depth > DEEPEST) throw new Error(`it is nested more than ${DEEPEST} levels deep`);
  const inner = (child: Json): JsonObject => normalise(child, depth + 1);

  const schema = modernise(given);
  for (const [key, value] of Object.entries(schema)) {
    if (HOLDS_ONE.includes(key) && value !== false && !(key === "additionalProperties" && value === true)) {
      schema[key] = inner(value);
    }
    if (HOLDS_LIST.includes(key) && Array.isArray(value)) schema[key] = value.map(inner);
    if (HOLDS_NAMED.includes(key) && isObject(value)) {
      schema[key] = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, inner(child)]));
    }
  }

  const types = [schema.type].flat();
  if (types.includes("array")) schema.items ??= {};
  if (types.includes("object") && !schema.properties) {
    schema.properties = {};
    schema.additionalProperties ??= true;
  }
  return schema;
}

function modernise(given: JsonObject): JsonObject {
  // Generators write null for "not set". A null default is seldom valid, and the server has its own.
  const kept = Object.entries(given).filter(
    ([key, value]) => !DROPPED.includes(key) && (value !== null || key === "const"),
  );
  const { nullable, additionalItems, ...schema } = Object.fromEntries(kept);

  if (nullable === true && typeof schema.type === "string") schema.type = [...new Set([schema.type, "null"])];
  if (Array.isArray(schema.items)) {
    if (schema.items.length > 0) schema.prefixItems = schema.items;
    schema.items = additionalItems ?? {};
  }
  if (schema.items === false) {
    schema.maxItems ??= listOf(schema.prefixItems).length;
    schema.items = {};
  }
  moderniseBound(schema, "minimum", "exclusiveMinimum");
  moderniseBound(schema, "maximum", "exclusiveMaximum");

  const flagged = Object.entries(objectOf(schema.properties))
    .filter(([, property]) => objectOf(property).required === true)
    .map(([name]) => name);
  const required = [...new Set([...listOf(schema.required), ...flagged])];
  if (required.length > 0) schema.required = required;
  else delete schema.required;

  // It was rounded when it was read, and the server has its own.
  if (typeof schema.default === "number" && Math.abs(schema.default) > Number.MAX_SAFE_INTEGER)
    delete schema.default;
  if (schema.examples !== undefined && !Array.isArray(schema.examples)) schema.examples = [schema.examples];
  // Another language's pattern is left for the server to check.
  if (typeof schema.pattern === "string" && !isPattern(schema.pattern)) delete schema.pattern;
  return schema;
}

function moderniseBound(schema: JsonObject, inclusive: string, exclusive: string): void {
  const { [inclusive]: bound, [exclusive]: isExclusive } = schema;
  if (typeof isExclusive !== "boolean") return;
  delete schema[exclusive];
  if (!isExclusive || bound === undefined) return;
  schema[exclusive] = bound;
  delete schema[inclusive];
}

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source, "u"));
  } catch {
    return false;
  }
}

/**
 * Providers take only a plain object at the top, so the model is shown every property of every
 * alternative. Arguments are still checked against the whole schema.
 */
export function forModel(schema: JsonObject): JsonObject {
  const { $ref: _ref, allOf: _all, anyOf: _any, oneOf: _one, not: _not, enum: _enum, ...top } = schema;
  const certain = partsOf(schema, schema, ["allOf"]);
  const parts = partsOf(schema, schema, ["allOf", "anyOf", "oneOf"]);
  const required = [...new Set(certain.flatMap((part) => listOf(part.required).map(String)))];

  const forms = new Map<string, Json[]>(required.map((name) => [name, []]));
  for (const [name, form] of parts.flatMap((part) => Object.entries(objectOf(part.properties)))) {
    const known = forms.get(name) ?? [];
    if (!known.some((other) => JSON.stringify(other) === JSON.stringify(form))) {
      forms.set(name, [...known, form]);
    }
  }
  const names = new Set([...Object.keys(objectOf(top.properties)), ...forms.keys()]);
  const properties = [...names].map((name) => {
    const anyOf = forms.get(name) ?? [];
    return [name, anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? {})];
  });
  return {
    ...top,
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length > 0 && { required }),
    ...(top.patternProperties && { additionalProperties: true }),
  };
}
