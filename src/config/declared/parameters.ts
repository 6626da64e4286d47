import { z } from "zod";
import { isObject } from "../../ports/json.js";
import type { Parameter } from "../../ports/settings.js";
import {
  byForm,
  flag,
  list,
  mustBe,
  named,
  oneOf,
  refuse,
  scalar,
  section,
  text,
  wholeNumber,
} from "../fields.js";
import { PARAMETER_NAME } from "./template.js";

type Value = string | number | boolean;

/** Checks a call's argument, and at start the parameter's own default and choices. */
export function valueSchema(parameter: Parameter): z.ZodType<Value> {
  const { type, pattern, min, max, enum: choices } = parameter;
  if (type === "boolean") return z.boolean();
  if (choices) return z.literal(choices);
  let schema = type === "string" ? z.string() : type === "integer" ? z.int() : z.number();
  if (min !== undefined) schema = schema.min(min);
  if (max !== undefined) schema = schema.max(max);
  return pattern && schema instanceof z.ZodString ? schema.regex(pattern) : schema;
}

/** Whether the caller, and not the operator, decides which characters it holds. */
export function isFreeText(parameter: Parameter | undefined): boolean {
  return parameter?.type === "string" && !parameter.enum && !parameter.pattern;
}

function numberLike(expected: string, shape: RegExp): z.ZodType<number> {
  return scalar(expected, (typed) =>
    shape.test(typed) && Math.abs(Number(typed)) <= Number.MAX_SAFE_INTEGER ? Number(typed) : undefined,
  );
}

const number = numberLike("a number such as 100 or 99.5", /^[-+]?\d+(\.\d+)?$/);
const integer = numberLike("a whole number such as 100", /^[-+]?\d+$/);

const pattern = scalar("a regular expression such as '[a-z0-9-]+', with no slashes around it", (typed) => {
  if (typed === "" || typed.startsWith("/^")) return undefined;
  // Unicode mode knows \p{L}, but refuses needless escapes such as \_, which other languages allow.
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(`^(?:${new RegExp(typed, flags).source})$`, flags);
    } catch {}
  }
  return undefined;
});

const TYPES = ["string", "number", "integer", "boolean"] as const;
const ADVICE = "A parameter is required unless it has a default or optional: true.";
const commonKeys = {
  type: oneOf(...TYPES).default("string"),
  description: text.optional(),
  optional: flag.default(false),
};

type ValueKeys<T> = {
  default: z.ZodOptional<z.ZodType<T>>;
  enum: z.ZodOptional<z.ZodType<T[]>>;
} & Record<"min" | "max", z.ZodOptional<z.ZodType<number>>>;

function valueKeys<T>(value: z.ZodType<T>, bound: z.ZodType<number>): ValueKeys<T> {
  const choices = list(value).refine(({ length }) => length > 0, "is empty. List the values to choose from.");
  return {
    default: value.optional(),
    enum: choices.optional(),
    min: bound.optional(),
    max: bound.optional(),
  };
}

const BY_TYPE: Record<Parameter["type"], z.ZodType<Parameter>> = {
  string: section({ ...commonKeys, ...valueKeys(text, wholeNumber(0)), pattern: pattern.optional() }, ADVICE),
  number: section({ ...commonKeys, ...valueKeys(number, number) }, ADVICE),
  integer: section({ ...commonKeys, ...valueKeys(integer, integer) }, ADVICE),
  boolean: section({ ...commonKeys, default: flag.optional() }, ADVICE),
};

function refuseContradictions(parameter: Parameter, context: z.RefinementCtx): Parameter {
  const { min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = parameter;
  if (min > max) return refuse(context, `is above max, which is ${max}. Exchange the two.`, ["min"]);

  const check = (key: string, value: Value, rules: Parameter): void => {
    const [issue] = valueSchema(rules).safeParse(value).error?.issues ?? [];
    if (issue) refuse(context, mustBe(`a value that the parameter allows (${issue.message})`, value), [key]);
  };
  for (const choice of parameter.enum ?? []) check("enum", choice, { ...parameter, enum: undefined });
  if (parameter.default !== undefined) check("default", parameter.default, parameter);
  return { ...parameter, optional: parameter.optional && parameter.default === undefined };
}

/** With no type, `default: false` would be sent as the text "false", which many servers take for true. */
function likelyType({
  type,
  pattern,
  default: fallback,
  enum: choices,
}: Record<string, unknown>): string | undefined {
  const samples = [fallback ?? [], choices ?? []].flat().map(String);
  if (type || pattern || samples.length === 0) return undefined;
  const shapes = {
    boolean: /^(true|false)$/i,
    integer: /^-?(0|[1-9]\d*)$/,
    number: /^-?(0|[1-9]\d*)(\.\d+)?$/,
  };
  return Object.entries(shapes).find(([, shape]) => samples.every((sample) => shape.test(sample)))?.[0];
}

const parameter = byForm<Parameter>((value) => {
  if (value !== null && !isObject(value)) {
    return oneOf(...TYPES).transform((type) => ({ type, optional: false }));
  }
  const likely = value && likelyType(value);
  if (likely) {
    const fault = `has no type, so its value would be text. Add type: ${likely}, or type: string if that is meant.`;
    return z.unknown().transform((_, context) => refuse(context, fault));
  }
  return BY_TYPE[TYPES.find((type) => type === String(value?.type).toLowerCase()) ?? "string"];
}).transform(refuseContradictions);

const parameterName = scalar("a name that starts with a letter, in letters, digits, _ and -", (typed) =>
  PARAMETER_NAME.test(typed) ? typed : undefined,
).refine((name) => !(name in Object.prototype), "is a name that JavaScript reserves. Choose another.");

export const parameters: z.ZodType<Map<string, Parameter>> = named(parameterName, parameter);
