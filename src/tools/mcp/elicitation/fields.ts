import { z } from "zod";
import { type FormField, MAX_FIELD_LENGTH, MAX_OPTION_LENGTH, MAX_OPTIONS } from "../../../ports/content.js";
import type { Json } from "../../../ports/json.js";
import { clip, oneLine } from "../../../util/text.js";

const ONE_LINE_LENGTH = 200;
/** Room for the number that tells equal names apart. */
const SUFFIX_LENGTH = 5;

/** A request that cannot be put to a person. The message says why. */
export class Unaskable extends Error {}

const TITLED = z.array(z.object({ const: z.string(), title: z.string().optional() })).optional();
const CHOICES = z.object({
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: TITLED,
  anyOf: TITLED,
});
const BOUND = z.number().optional();
export const PROPERTY = CHOICES.extend({
  type: z.enum(["string", "number", "integer", "boolean", "array"]),
  title: z.string().catch(""),
  description: z.string().catch(""),
  default: z.unknown().optional(),
  format: z.string().catch(""),
  minLength: BOUND,
  maxLength: BOUND,
  minimum: BOUND,
  maximum: BOUND,
  minItems: BOUND,
  maxItems: BOUND,
  items: CHOICES.optional(),
});
type Property = z.infer<typeof PROPERTY>;

/** How one kind of value is typed and read. */
export interface Kind extends Pick<FormField, "value" | "options"> {
  multiline?: boolean;
  /** What it takes, as in "must be …". */
  rule: string;
  /** The input does not show the rule by itself. */
  needsHint: boolean;
  /** What a required field means when it is left empty, if it may be. */
  whenEmpty?: Json;
  /** Undefined if the text breaks the rule. */
  read(text: string): Json | undefined;
}

interface Choice {
  label: string;
  value: string | boolean;
}

const YES_OR_NO: Choice[] = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

const FORMATS = new Map<string, [rule: string, check: z.ZodType]>([
  ["email", ["an email address", z.email({ pattern: z.regexes.unicodeEmail })]],
  ["uri", ["a full address, with its scheme", z.url()]],
  ["date", ["a date such as 2027-01-31", z.iso.date()]],
  ["date-time", ["a time such as 2027-01-31T09:30:00Z", z.iso.datetime({ offset: true })]],
]);

export function kindOf(property: Property): Kind {
  const { type, items } = property;
  if (type === "boolean") return oneOf(YES_OR_NO, property);
  if (type === "number" || type === "integer") return numeric(property);
  // Commas part several choices, so none may hold one.
  const choices = type === "array" ? choicesIn(items ?? {}, /,/g) : choicesIn(property);
  if (type === "string") return choices ? oneOf(choices, property) : text(property);
  if (!choices) throw new Unaskable("is a list with nothing to choose from");
  return someOf(choices, property);
}

/** Gives each name back as it is the first time, and numbered after that. */
export function distinguisher(length: number, numbered = (count: number) => ` (${count})`) {
  const taken = new Set<string>();
  return (name: string): string => {
    let distinct = clip(name, length);
    for (let count = 2; taken.has(distinct); count++) {
      distinct = clip(name, length - SUFFIX_LENGTH) + numbered(count);
    }
    taken.add(distinct);
    return distinct;
  };
}

function text({ format, minLength = 0, maxLength, default: given }: Property): Kind {
  const value = typeof given === "string" ? given : "";
  if (Math.max(minLength, value.length) > MAX_FIELD_LENGTH) {
    throw new Unaskable(`needs more than the ${MAX_FIELD_LENGTH} characters that a field holds`);
  }
  const [shape, check] = FORMATS.get(format) ?? [];
  const length = range(minLength || undefined, maxLength);
  return {
    value,
    multiline: value.includes("\n") || (!shape && (maxLength ?? minLength) > ONE_LINE_LENGTH),
    rule: [shape, length && `${length} characters`].filter(Boolean).join(", "),
    needsHint: true,
    read(typed) {
      const answer = check ? typed.trim() : typed;
      const fits = isWithin([...answer].length, minLength, maxLength);
      return fits && (check?.safeParse(answer).success ?? true) ? answer : undefined;
    },
  };
}

function numeric({ type, minimum, maximum, default: given }: Property): Kind {
  const isWhole = type === "integer";
  return {
    value: typeof given === "number" ? String(given) : "",
    rule: [isWhole ? "a whole number" : "a number", range(minimum, maximum)].filter(Boolean).join(", "),
    needsHint: true,
    read(typed) {
      const number = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(typed.trim())
        ? Number(typed)
        : Number.NaN;
      const isExact = isWhole ? Number.isSafeInteger(number) : Number.isFinite(number);
      return isExact && isWithin(number, minimum, maximum) ? number : undefined;
    },
  };
}

function oneOf(choices: Choice[], { default: given }: Property): Kind {
  const options = choices.map(({ label }) => label);
  return {
    value: choices.find(({ value }) => value === given)?.label ?? "",
    options,
    rule: `one of: ${options.join(", ")}`,
    needsHint: false,
    read: (typed) => chosen(choices, typed)?.value,
  };
}

function someOf(choices: Choice[], { minItems = 0, maxItems, default: given }: Property): Kind {
  const list = (some: Choice[]): string => some.map(({ label }) => label).join(", ");
  return {
    value: list(choices.filter(({ value }) => Array.isArray(given) && given.includes(value))),
    rule: `${range(minItems || undefined, maxItems) || "any"} of these, with commas between: ${list(choices)}`,
    needsHint: true,
    whenEmpty: minItems > 0 ? undefined : [],
    read(typed) {
      const parts = typed.split(/[,\n]/).filter((part) => part.trim());
      const picked = [...new Set(parts.map((part) => chosen(choices, part)))];
      const values = picked.flatMap((choice) => choice?.value ?? []);
      return values.length === picked.length && isWithin(values.length, minItems, maxItems)
        ? values
        : undefined;
    },
  };
}

function choicesIn(schema: z.infer<typeof CHOICES>, unwanted?: RegExp): Choice[] | undefined {
  const plain = schema.enum?.map((value, index) => ({ const: value, title: schema.enumNames?.[index] }));
  const all = schema.oneOf ?? schema.anyOf ?? plain;
  if (!all) return undefined;
  if (all.length === 0 || all.length > MAX_OPTIONS) {
    throw new Unaskable(`has ${all.length} choices, and a field takes 1 to ${MAX_OPTIONS}`);
  }
  const distinct = distinguisher(MAX_OPTION_LENGTH);
  return all.map(({ const: value, title }) => {
    const label = title?.trim() || value;
    return { value, label: distinct(oneLine(unwanted ? label.replace(unwanted, " ") : label) || "(empty)") };
  });
}

/** A choice may be typed: in any case, by its value, or copied from a card, which breaks links. */
function chosen(choices: Choice[], typed: string): Choice | undefined {
  const wanted = typed.trim();
  const loose = wanted.replace(/\[([.:])\]/g, "$1").toLowerCase();
  return (
    choices.find(({ label }) => label === wanted) ??
    choices.find(({ value }) => value === wanted) ??
    choices.find(({ label, value }) => [label, String(value)].some((name) => name.toLowerCase() === loose))
  );
}

const isWithin = (number: number, least = -Infinity, most = Infinity): boolean =>
  number >= least && number <= most;

function range(least: number | undefined, most: number | undefined): string {
  if (least === undefined) return most === undefined ? "" : `at most ${most}`;
  if (most === undefined) return `at least ${least}`;
  return least === most ? `exactly ${least}` : `${least} to ${most}`;
}
