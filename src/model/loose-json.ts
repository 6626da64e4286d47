import { isObject, type Json, type JsonObject } from "../ports/json.js";
import { writeExactly } from "../util/long-numbers.js";

// Compatible servers omit, null and retype fields freely, so a field of the wrong type reads as absent.

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asNumber(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}

/** Arguments should be JSON text, but some servers send the object itself. */
export function asJsonText(value: Json | undefined): string {
  return typeof value === "string" ? value : value == null ? "" : writeExactly(value);
}
