import { type Finding, warning } from "../../adapters/findings.js";
import type { ToolSpec } from "../../agent/ports/model.js";
import type { Condition, Settings } from "../../agent/ports/settings.js";
import { matchesGlob } from "../../agent/rules/globs.js";
import { holds } from "../../agent/rules/policy.js";
import { isMap } from "../../config/fields.js";

/** Finds rules that no call can meet as written. A bot cannot stop for them, as servers' tools come and go. */
export function* checkConditions(settings: Settings, specs: ToolSpec[]): Generator<Finding> {
  for (const [key, { approval = [] }] of settings.tools) {
    const matching = specs.filter(({ name }) => matchesGlob(key, name));
    for (const condition of approval.flatMap(({ when }) => when)) {
      const faults = matching.map(({ parameters }) => faultOf(condition, parameters));
      if (faults.length === 0 || faults.includes(undefined)) continue;
      yield warning(
        `tools.${key}.approval tests ${condition.path.join(".")}, but ${faults[0]}. ` +
          "Calls may get past that rule, so correct its when in errand.yaml.",
      );
    }
  }
}

/** Silent wherever the schema leaves room for doubt. */
function faultOf(condition: Condition, parameters: unknown): string | undefined {
  let schema = parameters;
  for (const step of condition.path) {
    if (!isMap(schema) || !isMap(schema.properties)) return undefined;
    const { properties, additionalProperties, patternProperties, anyOf, oneOf, allOf } = schema;
    if (!Object.hasOwn(properties, step)) {
      if (additionalProperties || patternProperties || anyOf || oneOf || allOf) return undefined;
      return `there is no ${step} among the arguments (${Object.keys(properties).join(", ")})`;
    }
    schema = properties[step];
  }
  if (!isMap(schema)) return undefined;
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
