import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { isObject, type JsonObject } from "../ports/json.js";

/**
 * Building blocks for the schema of `errand.yaml`. Outside `when` and `body`, every scalar arrives as the text
 * that was typed, and its key decides what it means.
 */

export function mustBe(expected: string, found: unknown): string {
  if (found === null || found === undefined) return `is empty, but must be ${expected}.`;
  if (typeof found === "object") {
    return `is ${Array.isArray(found) ? "a list" : "a section"}, but must be ${expected}.`;
  }
  const typed = String(found);
  return `is ${JSON.stringify(typed.length > 40 ? `${typed.slice(0, 40)}…` : typed)}, but must be ${expected}.`;
}

export function refuse(context: z.RefinementCtx, message: string, path: PropertyKey[] = []): never {
  context.addIssue({ code: "custom", message, path });
  return z.NEVER;
}

function readWith<T>(schema: z.ZodType<T>, value: unknown, context: z.RefinementCtx, key?: string): T {
  const result = schema.safeParse(value);
  for (const { message, path } of result.error?.issues ?? []) {
    refuse(context, message, key === undefined ? path : [key, ...path]);
  }
  return result.data as T;
}

/** A union that reports the faults of the form that was meant, rather than of every form. */
export function byForm<T>(choose: (value: unknown) => z.ZodType<T>): z.ZodType<T> {
  return z.unknown().transform((value, context) => readWith(choose(value), value, context));
}

/** A single value. `read` returns undefined for text that is not what `expected` describes. */
export function scalar<T>(expected: string, read: (text: string) => T | undefined): z.ZodType<T> {
  return z.unknown().transform((value, context) => {
    const isScalar = typeof value !== "object" && value !== undefined;
    const result = isScalar ? read(String(value).trim()) : undefined;
    return result ?? refuse(context, mustBe(expected, value));
  });
}

/** A lone item counts as a list of one, and repeats are dropped. */
export function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return byForm((value) =>
    Array.isArray(value)
      ? z.array(item).transform((items) => [...new Set(items)])
      : item.transform((only) => [only]),
  );
}

/** Keys and their values. One that is absent or has nothing in it counts as empty. */
function mapping<T>(expected: string, read: (given: JsonObject, context: z.RefinementCtx) => T) {
  return z
    .unknown()
    .transform((value, context) => {
      const given = value ?? {};
      return isObject(given) ? read(given, context) : refuse(context, mustBe(expected, value));
    })
    .prefault({});
}

/** Fixed keys. A key with nothing after it counts as absent. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
  advice = "",
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const schema = z.object(shape);
  return mapping(`a section with the keys ${known.join(", ")}`, (given, context) => {
    for (const key of Object.keys(given).filter((key) => !known.includes(key))) {
      refuse(context, `is not a known key. ${suggest(key, known, advice)}`, [key]);
    }
    const filled = Object.entries(given).filter(([, entry]) => entry !== null);
    return readWith(schema, Object.fromEntries(filled), context);
  });
}

/** For keys that guard something: left empty, they must not count as absent. Each has its message. */
export function unlessEmpty<T>(messages: Record<string, string>, schema: z.ZodType<T>): z.ZodType<T> {
  return z.unknown().transform((value, context) => {
    const isEmpty = (key: string): boolean => isObject(value) && value[key] === null;
    const empty = Object.entries(messages).filter(([key]) => isEmpty(key));
    for (const [key, message] of empty) refuse(context, message, [key]);
    return empty.length > 0 ? z.NEVER : readWith(schema, value, context);
  });
}

function suggest(key: string, known: string[], advice: string): string {
  if (/^\d+$/.test(key)) return "Inside { }, a comma ends a value: write numbers without commas.";
  if (/[:=]/.test(key)) return 'Put a colon and a space between a key and its value, as in "key: value".';
  const nearest = closest(key, known);
  const isNear = distance(key.toLowerCase(), nearest.toLowerCase()) <= Math.ceil(nearest.length / 3);
  if (isNear) return `Did you mean ${nearest}?`;
  return `Check its indentation; the keys here are ${known.join(", ")}. ${advice}`.trim();
}

/** Keys that the operator chooses, such as the names of channels. */
export function named<T>(name: z.ZodType<string>, entry: z.ZodType<T>): z.ZodType<Map<string, T>> {
  return mapping('a section of "name: …" lines', (given, context) => {
    const entries = new Map<string, T>();
    for (const [typed, content] of Object.entries(given)) {
      const key = readWith(name, typed, context, typed) ?? typed;
      if (entries.has(key)) refuse(context, `is a second entry for ${key}. Merge the two.`, [typed]);
      entries.set(key, readWith(entry, content, context, typed));
    }
    return entries;
  });
}

export function oneOf<const Option extends string>(...options: Option[]): z.ZodType<Option> {
  return scalar(options.join(" or "), (typed) => options.find((option) => option === typed.toLowerCase()));
}

export const text = scalar('text (in "quotes" if it holds a colon or starts with a symbol)', String);

export function nonBlank(expected: string): z.ZodType<string> {
  return scalar(expected, (typed) => typed || undefined);
}

export function readSwitch(typed: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(typed)) return true;
  return /^(false|no|off)$/i.test(typed) ? false : undefined;
}

export const flag = scalar("true or false", readSwitch);

export function wholeNumber(least = 1): z.ZodType<number> {
  return scalar(`a whole number in digits, at least ${least}`, (typed) => {
    // 2.000 is left out: it is two in some countries and two thousand in others.
    const isNumber = /^\+?(\d+(\.0)?|\d{1,3}([,_\s]\d{3})+|\d+(\.\d+)?e\+?\d+)$/i.test(typed);
    const number = Number(typed.replace(/[,_\s]/g, ""));
    return isNumber && Number.isSafeInteger(number) && number >= least ? number : undefined;
  });
}
