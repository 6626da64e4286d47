import { DAY_MS } from "../util/time.js";

const THOUSAND_YEARS_MS = 1000 * 365 * DAY_MS;

/** JSON text escapes NUL and lone surrogates, which neither store's strings could carry. */
export function encode(value: unknown): string {
  return JSON.stringify(value) ?? "null";
}

export function decode<Value = unknown>(text: string): Value {
  return JSON.parse(text);
}

/** A time or a duration as both stores accept it: whole and finite. */
export function wholeMs(ms: number): number {
  if (Number.isNaN(ms)) throw new RangeError("A time or a duration to store is not a number.");
  return Math.min(Math.max(Math.ceil(ms), 0), THOUSAND_YEARS_MS);
}
