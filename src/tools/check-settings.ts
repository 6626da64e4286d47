import { holds } from "../agent/index.js";
import { SetupError } from "../ports/errors.js";
import { isObject } from "../ports/json.js";
import type { Condition, Settings } from "../ports/settings.js";
import type { Definition } from "./definitions.js";

/** A misspelt name would quietly leave a tool without the policy or the masking that was meant for it. */
export function checkSettings(definitions: Definition[], settings: Settings): void {
  for (const [key, { approval = [], secrets = [] }] of settings.tools) {
    // `server__tool` names belong to outside servers, whose tools come and go.
    if (key.includes("*") || key.includes("__")) continue;
    const refusal = (problem: string): SetupError => new SetupError(`errand.yaml: tools.${key}${problem}`);
    const validated = definitions.find(({ spec }) => spec.name === key)?.validated();
    if (!validated) {
      const names = definitions.map(({ spec }) => spec.name).join(", ");
      throw refusal(`: there is no such tool. Use one of ${names}, or remove the entry.`);
    }
    for (const condition of approval.flatMap(({ when }) => when)) {
      const fault = conditionFault(condition, validated);
      if (fault)
        throw refusal(`.approval: "when" tests ${condition.path.join(".")}, but ${fault}. Correct it.`);
    }
    const stray = secrets.find((name) => !mayHold(validated, name));
    if (stray) throw refusal(`.secrets: ${key} has no argument named ${stray}. Correct it, or remove it.`);
  }
}

/** Whether arguments that fit this schema can have this key, at any depth. */
function mayHold(schema: unknown, key: string): boolean {
  if (!isObject(schema) || schema.type === undefined) return true;
  if (schema.type === "array") return mayHold(schema.items, key);
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  return (
    Boolean(schema.additionalProperties) ||
    properties.some(([name, inner]) => name === key || mayHold(inner, key))
  );
}

/** Why no call can meet it as written. Silent wherever the schema leaves room for doubt. */
export function conditionFault(condition: Condition, parameters: unknown): string | undefined {
  let schema = parameters;
  for (const step of condition.path) {
    if (!isObject(schema)) return undefined;
    const isOfList = schema.type === "array" && /^(\d+|length)$/.test(step);
    if (typeof schema.type === "string" && schema.type !== "object" && !isOfList) {
      return `there is no ${step} in a value of type ${schema.type}`;
    }
    if (!isObject(schema.properties)) return undefined;
    const { properties, additionalProperties, patternProperties, anyOf, oneOf, allOf } = schema;
    if (!Object.hasOwn(properties, step)) {
      if (additionalProperties || patternProperties || anyOf || oneOf || allOf) return undefined;
      return `there is no ${step} among the arguments (${Object.keys(properties).join(", ")})`;
    }
    schema = properties[step];
  }
  if (!isObject(schema)) return undefined;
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
