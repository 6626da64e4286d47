import { isObject, type Json, type JsonObject } from "../../ports/json.js";
import { partsOf } from "../schema-parts.js";

// What a JSON Schema says of its arguments. Each answer is silent wherever the schema leaves room for doubt.

/** The schema of the argument at `path`, or why there can be no such argument. */
export function argumentAt(parameters: unknown, path: string[]): { schema?: unknown; fault?: string } {
  let schema = parameters;
  for (const step of path) {
    if (!isObject(schema)) return {};
    const isOfList = schema.type === "array" && /^(\d+|length)$/.test(step);
    if (typeof schema.type === "string" && schema.type !== "object" && !isOfList) {
      return { fault: `there is no ${step} in a value of type ${schema.type}` };
    }
    if (!isObject(schema.properties)) return {};
    const { properties, additionalProperties, patternProperties, anyOf, oneOf, allOf } = schema;
    if (!Object.hasOwn(properties, step)) {
      if (additionalProperties || patternProperties || anyOf || oneOf || allOf) return {};
      return { fault: `there is no ${step} among the arguments (${Object.keys(properties).join(", ")})` };
    }
    schema = properties[step];
  }
  return { schema };
}

/** Empty if the value may have any type. */
export function typesAt(parameters: unknown, path: string[]): Json[] {
  const { schema } = argumentAt(parameters, path);
  if (!isObject(schema) || !isObject(parameters)) return [];
  return partsOf(schema, parameters, ["allOf", "anyOf", "oneOf"]).flatMap(({ type }) => type ?? []);
}

export function defaultsOf({ properties }: JsonObject = {}): JsonObject {
  const defaults = Object.entries(isObject(properties) ? properties : {}).flatMap(([name, schema]) =>
    isObject(schema) && schema.default !== undefined ? [[name, schema.default]] : [],
  );
  return Object.fromEntries(defaults);
}

/** Whether arguments that fit this schema can have this key, at any depth. */
export function mayHold(schema: unknown, key: string): boolean {
  if (!isObject(schema) || schema.type === undefined) return true;
  if (schema.type === "array") return mayHold(schema.items, key);
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return (
    Boolean(schema.additionalProperties) ||
    properties.some(([name, inner]) => name === key || mayHold(inner, key))
  );
}
