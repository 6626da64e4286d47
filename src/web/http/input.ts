import type { Context } from "hono";
import { z } from "zod";
import { readWithin } from "../../util/read-within.js";
import { ApiError } from "./errors.js";

/** The longest message fits even if every character is written as an escape. */
const MAX_BODY_KB = 256;

/** A text that must match, with one message for every way of being wrong. */
export function matching(pattern: RegExp, expected: string): z.ZodString {
  const error = `must be ${expected}`;
  return z.string({ error }).regex(pattern, { error });
}

export function wholeNumber(least: number, most: number): z.ZodType<number> {
  const error = `must be a whole number from ${least} to ${most}`;
  return matching(/^\d{1,9}$/, `a whole number from ${least} to ${most}`)
    .transform(Number)
    .refine((number) => number >= least && number <= most, { error });
}

export function check<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const faults = result.error.issues.map((issue) => {
    if (issue.code === "unrecognized_keys") return `There is no field ${issue.keys.join(" or ")}.`;
    return issue.path.length > 0
      ? `${issue.path.join(".")} ${issue.message}.`
      : "The body must be a JSON object.";
  });
  throw new ApiError("invalid_request", [...new Set(faults)].join(" "));
}

/** Reads JSON whatever its Content-Type, which `curl -d` gets wrong. */
export async function readBody<Value>({ req }: Context, schema: z.ZodType<Value>): Promise<Value> {
  // Hono's bodyLimit fails on a chunked body unless the global Request has been replaced.
  const bytes = await readWithin(
    req.raw.body?.values({ preventCancel: true }),
    MAX_BODY_KB * 1024,
    () => new ApiError("too_large", `The body is over the limit of ${MAX_BODY_KB} KB.`),
  );
  return check(schema, parseJson(new TextDecoder().decode(bytes)));
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError("invalid_request", "The body is not valid JSON.");
  }
}
