import { holds } from "../../agent/index.js";
import { isObject } from "../../ports/json.js";
import type { ApprovalRule, Condition } from "../../ports/settings.js";
import { argumentAt, typesAt } from "./schemas.js";

/** Why no call can meet it as written. Silent wherever the schema leaves room for doubt. */
export function conditionFault(condition: Condition, parameters: unknown): string | undefined {
  const { schema, fault } = argumentAt(parameters, condition.path);
  if (!isObject(schema)) return fault;
  if (schema.type === "array" || schema.type === "object") return `that is an ${schema.type}, not one value`;
  const { enum: allowed } = schema;
  if (!Array.isArray(allowed) || (condition.test !== "in" && condition.test !== "notIn")) return undefined;
  // A word such as "no" is listed beside the switch that it may mean.
  const stray = condition.value.find(
    (value) =>
      typeof value !== "boolean" &&
      !allowed.some((each) => holds({ ...condition, test: "in", value: [value] }, each)),
  );
  return stray === undefined
    ? undefined
    : `${JSON.stringify(stray)} is none of its values (${allowed.join(", ")})`;
}

/** One check for each argument that the rules' totals name. It gives what is wrong and the fix. */
export function totalChecks(rules: ApprovalRule[]): ((parameters: unknown) => string | undefined)[] {
  return rules.flatMap(({ whenTotal }) => {
    const { of, by = [] } = whenTotal ?? {};
    return [
      ...(of ? [(parameters: unknown) => sumFault(of, parameters)] : []),
      ...by.map((path) => (parameters: unknown) => groupFault(path, parameters)),
    ];
  });
}

function sumFault(path: string[], parameters: unknown): string | undefined {
  const types = typesAt(parameters, path);
  // Many systems write money as text. A value that is no number is refused at its call.
  const isNumber =
    types.length === 0 || types.some((type) => ["number", "integer", "string"].includes(String(type)));
  const fault = isNumber ? argumentAt(parameters, path).fault : `that is of type ${types[0]}, not a number`;
  const fix = 'Name an argument that is a number, or leave "of" out to count calls.';
  return fault && `"whenTotal" adds up ${path.join(".")}, but ${fault}. ${fix}`;
}

function groupFault(path: string[], parameters: unknown): string | undefined {
  const { fault } = argumentAt(parameters, path);
  const fix = 'In "by", name arguments, or requester for the person who asks.';
  return fault && `"whenTotal" groups by ${path.join(".")}, but ${fault}. ${fix}`;
}
