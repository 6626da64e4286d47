import { randomUUID } from "node:crypto";
import { type Json, parseJson } from "../ports/json.js";

// JSON.parse rounds 7312345678901234567, and Node 20 has no way to read or write a number's own digits.
// In a call's arguments such a number is held as text. On its way through a library it is marked text.

/** Random, so that no text from outside can pass for a number. */
const MARK = `n${randomUUID().replaceAll("-", "")}:`;
const MARKED = new RegExp(`"${MARK}([\\d.eE+-]+)"`, "g");
const MAY_BE_LONG = /\d[\d.]{15}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** The digits of a whole number that JavaScript cannot hold. */
export function isLongInteger(value: unknown): value is string {
  return (
    typeof value === "string" && /^-?[1-9]\d{15,99}$/.test(value) && !Number.isSafeInteger(Number(value))
  );
}

/** The same JSON, with each long whole number as text. */
export function quoteLongIntegers(json: string): string {
  return MAY_BE_LONG.test(json) ? quoteNumbers(json, isLongInteger) : json;
}

/** The same JSON, with the chosen numbers as text, each as it was written. */
export function quoteNumbers(json: string, isChosen: (number: string) => boolean): string {
  return replaceNumbers(json, (number) => (isChosen(number) ? `"${number}"` : number));
}

/** Text that `writeExactly` writes as this number. */
export const markNumber = (digits: string): string => MARK + digits;

export const hasMarks = (json: string): boolean => json.includes(MARK);

/** The same JSON, with each number marked that would lose a digit. */
export function markLongNumbers(json: string): string {
  if (!MAY_BE_LONG.test(json)) return json;
  return replaceNumbers(json, (number) => {
    const isRounded = MAY_BE_LONG.test(number) && NUMBER.test(number) && String(Number(number)) !== number;
    return isRounded || isLongInteger(number) ? `"${markNumber(number)}"` : number;
  });
}

/** Marks only what lies under `key`, at any depth, since the rest is read by code that expects numbers. */
export function markLongNumbersUnder(key: string, json: string): string {
  const marked = json.includes(`"${key}"`) ? markLongNumbers(json) : json;
  const parsed = marked === json ? undefined : parseJson(marked);
  if (parsed === undefined) return json;
  const kept = new WeakSet<object>();
  return JSON.stringify(parsed, function (this: object, name, value: Json) {
    const isKept = name === key || kept.has(this);
    if (isKept && typeof value === "object" && value !== null) kept.add(value);
    return !isKept && typeof value === "string" && value.startsWith(MARK)
      ? Number(value.slice(MARK.length))
      : value;
  });
}

export const unmarkNumbers = (json: string): string => json.replace(MARKED, "$1");

export const writeExactly = (value: Json): string => unmarkNumbers(JSON.stringify(value));

function replaceNumbers(json: string, replace: (number: string) => string): string {
  let isInText = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') isInText = !isInText;
    return isInText || token === '"' ? token : replace(token);
  });
}
