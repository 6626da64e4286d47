import { Ajv2020, type ErrorObject, type ValidateFunction } from "ajv/dist/2020.js";
import { isObject, type Json, type JsonObject, valueAt } from "../../ports/json.js";
import type { SchemaTool } from "../source.js";
import { mapLongNumbers } from "./long-arguments.js";
import { forModel, normalise } from "./schema.js";

const MOST_ISSUES = 10;
const OPTIONS = {
  strict: false,
  allErrors: true,
  validateFormats: false,
  logger: false,
} as const;
const filling = new Ajv2020({ ...OPTIONS, useDefaults: true });
const checking = new Ajv2020({ ...OPTIONS, validateSchema: false });

/** Throws if the schema cannot be used. */
export function describeArguments(inputSchema: Json): Pick<SchemaTool, "parameters" | "validate"> {
  const schema = normalise(inputSchema);
  if (![schema.type ?? "object"].flat().includes("object")) throw new Error("it does not describe an object");
  const fill = compile(filling, schema);
  let check: ValidateFunction | undefined;
  const parameters = forModel(schema);
  /** Long numbers are checked rounded, and the server has the last word on them. */
  const rounded = (given: JsonObject): JsonObject => mapLongNumbers(given, parameters, Number);
  return {
    parameters,
    validate(given) {
      const args = rounded(given);
      if (fill(args)) return { args: withDefaults(given, args) as JsonObject };
      // A default that breaks its own schema is not the caller's fault.
      check ??= compile(checking, schema);
      if (check(rounded(given))) return { args: given };
      return { problem: [...new Set(check.errors?.map(explain))].slice(0, MOST_ISSUES).join("; ") };
    },
  };
}

/** What was given, with what `filled` has besides. */
function withDefaults(given: Json | undefined, filled: Json): Json {
  if (given === undefined) return filled;
  if (Array.isArray(given) && Array.isArray(filled))
    return filled.map((item, at) => withDefaults(given[at], item));
  if (!isObject(given) || !isObject(filled)) return given;
  return Object.fromEntries(
    Object.entries(filled).map(([key, item]) => [key, withDefaults(valueAt(given, [key]), item)]),
  );
}

function compile(ajv: Ajv2020, schema: JsonObject): ValidateFunction {
  try {
    return ajv.compile(schema);
  } finally {
    ajv.removeSchema(schema);
  }
}

function explain({ instancePath, message, params }: ErrorObject): string {
  const place = instancePath.slice(1).replaceAll("/", ".");
  const detail: unknown = params.allowedValues ?? params.allowedValue ?? params.additionalProperty;
  return `${place && `${place}: `}${message}${detail === undefined ? "" : ` (${JSON.stringify(detail)})`}`;
}
