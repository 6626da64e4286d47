import { z } from "zod";
import { valueSchema } from "../../config/declared/parameters.js";
import type { Parameter } from "../../ports/settings.js";
import { isLongInteger } from "../../util/long-numbers.js";

type Value = string | number | boolean;

/** A number's schema also takes a long whole number, which is held as text. The model is shown only the number. */
export function argumentSchema(parameter: Parameter): z.ZodType<Value> {
  const schema = valueSchema(parameter);
  if (!isNumeric(parameter) || parameter.enum) return schema;
  const bounds = valueSchema({ ...parameter, type: "number" });
  const { $schema: _dialect, ...shown } = z.toJSONSchema(schema);
  const either = z.unknown().superRefine((value, context) => {
    const { error } = isLongInteger(value) ? bounds.safeParse(Number(value)) : schema.safeParse(value);
    for (const { message } of error?.issues ?? []) context.addIssue({ code: "custom", message });
  });
  return either.meta(shown) as z.ZodType<Value>;
}

export function isNumeric(parameter: Parameter | undefined): boolean {
  return parameter?.type === "integer" || parameter?.type === "number";
}
