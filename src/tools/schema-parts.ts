import { isObject, type Json, type JsonObject } from "../ports/json.js";

/** The schema and those that apply to the same value, by reference or under these keywords. */
export function partsOf(schema: JsonObject, root: JsonObject, keywords: string[]): JsonObject[] {
  const parts = new Set([schema]);
  for (const part of parts) {
    const referred = typeof part.$ref === "string" ? [follow(part.$ref, root)] : [];
    const listed = keywords.map((keyword) => part[keyword]).filter(Array.isArray);
    for (const next of [...referred, ...listed.flat()].filter(isObject)) parts.add(next);
  }
  return [...parts];
}

function follow(reference: string, root: JsonObject): Json | undefined {
  return decodeURIComponent(reference)
    .split("/")
    .slice(1)
    .map((step) => step.replace(/~1/g, "/").replace(/~0/g, "~"))
    .reduce<Json | undefined>((at, step) => (isObject(at) ? at[step] : undefined), root);
}
