import { z } from "zod";
import { isObject, type Json } from "../ports/json.js";
import type { Bound, Condition, Total } from "../ports/settings.js";
import { duration } from "./durations.js";
import { byForm, list, mustBe, named, readSwitch, refuse, scalar, section, unlessEmpty } from "./fields.js";

const argumentPath = scalar("an argument's name, or a path such as customer.tier", (typed) =>
  typed.split(".").includes("") ? undefined : typed,
);

/** Under an MCP name, `{order}` or `order, amount` would pass for an argument that no call has. */
export const bareArgument = argumentPath
  .refine((path) => !/[{}]/.test(path), "takes an argument's name alone. Leave the braces out.")
  .refine((path) => !path.includes(","), "is read as one name. Put several in brackets, as in [a, b].");

const bound = scalar("a number such as 100 or 99.5", (typed) =>
  /^[-+]?\d+(\.\d+)?$/.test(typed) ? Number(typed) : undefined,
);

const COMPARISON = /^(([<>]=?|=[<>]|[≥≤]|(gt|lt)e?[\s:])\s*\p{Sc}?-?\d|!=|==|≠)/u;
const EXACTLY = 'For that very text, use eq or ne, as in {eq: "…"}.';

/** People write `yes` for true and `NO` for Norway, so such a word matches both itself and its switch. */
const spellings = z.unknown().transform((value, context): Json[] => {
  if (typeof value === "number" || typeof value === "boolean") return [value];
  if (typeof value !== "string") return refuse(context, mustBe("a word, a number, true or false", value));
  if (COMPARISON.test(value)) return refuse(context, mustBe("a test such as {gt: 100} or {ne: test}", value));
  const asSwitch = readSwitch(value);
  return asSwitch === undefined ? [value] : [value, asSwitch];
});

/** Taken letter for letter, a pattern or a list with no brackets would match nothing, and its rule never apply. */
const values = z
  .unknown()
  .superRefine((given, context) => {
    if ([given].flat().some((each) => typeof each === "string" && each.includes("*"))) {
      refuse(context, `holds a *, but values have no wildcards. List each one, as in [a, b]. ${EXACTLY}`);
    } else if (typeof given === "string" && /[,|]/.test(given)) {
      const fix = "Put several in brackets, as in [a, b], and write numbers without commas.";
      refuse(context, `is read as one value. ${fix} ${EXACTLY}`);
    }
  })
  .pipe(list(spellings))
  .transform((each) => each.flat());

const boundKeys = {
  gt: bound.optional(),
  gte: bound.optional(),
  lt: bound.optional(),
  lte: bound.optional(),
};

const operators = section(
  {
    ...boundKeys,
    eq: spellings.optional(),
    ne: spellings.optional(),
    in: values.optional(),
    notIn: values.optional(),
  },
  "For a nested argument, join the names with a dot: customer.tier.",
).refine(
  (given) => Object.keys(given).length > 0,
  "tests nothing. Give it a value, or a test such as gt: 100.",
);

type Operators = z.output<typeof operators>;

const tests = byForm<Operators>((value) =>
  isObject(value) ? operators : values.transform((allowed) => ({ in: allowed })),
);

function boundsIn(given: Partial<Record<Bound["test"], number>>): Bound[] {
  return (["gt", "gte", "lt", "lte"] as const).flatMap((test) => {
    const value = given[test];
    return value === undefined ? [] : { test, value };
  });
}

function toConditions(path: string[], given: Operators): Condition[] {
  const conditions: Condition[] = boundsIn(given).map((each) => ({ path, ...each }));
  for (const value of [given.eq, given.in]) if (value) conditions.push({ path, test: "in", value });
  for (const value of [given.ne, given.notIn]) if (value) conditions.push({ path, test: "notIn", value });
  return conditions;
}

/** The `when` of an approval rule. */
export const conditions: z.ZodType<Condition[]> = named(argumentPath, tests).transform((byPath) =>
  [...byPath].flatMap(([path, given]) => toConditions(path.split("."), given)),
);

export const TOTAL_EXAMPLE = "{of: amount, within: 24h, gt: 100}";

const totalKeys = section({
  of: bareArgument.optional(),
  by: list(bareArgument).default([]),
  within: duration.optional(),
  ...boundKeys,
}).transform(({ of, by, within, ...given }, context): Total => {
  const bounds = boundsIn(given);
  if (bounds.length === 0) return refuse(context, `tests nothing. Give it a test, as in ${TOTAL_EXAMPLE}.`);
  if (!within) return refuse(context, "has no window. Say how far back it looks, as in within: 24h.");
  return {
    of: of?.split("."),
    by: by.filter((path) => path !== "requester").map((path) => path.split(".")),
    byRequester: by.includes("requester"),
    withinMs: within,
    bounds,
  };
});

/** The `whenTotal` of an approval rule. */
export const total: z.ZodType<Total> = unlessEmpty(
  {
    of: "is empty. Name the argument to add up, or leave of out to count calls.",
    by: "is empty. Name arguments or requester, or leave by out for one total of all calls.",
  },
  totalKeys,
);
