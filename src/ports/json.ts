export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `["customer", "tier"]` leads to `customer.tier`. */
export function valueAt(root: Json | undefined, path: string[]): Json | undefined {
  return path.reduce((parent: Json | undefined, key) => {
    const has = typeof parent === "object" && parent !== null && Object.hasOwn(parent, key);
    return has ? (parent as JsonObject)[key] : undefined;
  }, root);
}

/** YAML's `4521` and an argument's `"4521"` are the same value. */
export function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}

/** Its strings, numbers, booleans and nulls, at any depth. */
export function leavesOf(value: Json): Json[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [value];
}

export const textsIn = (value: Json): string[] => leavesOf(value).filter((leaf) => typeof leaf === "string");
