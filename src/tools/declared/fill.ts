import { namesIn, partsOf } from "../../config/declared/template.js";
import type { Parameter } from "../../ports/settings.js";
import { ToolError } from "../define-tool.js";

export type Arguments = Record<string, string | number | boolean | undefined>;

/** All that one call's templates are filled from. */
export interface Values {
  args: Arguments;
  parameters: Map<string, Parameter>;
  variables: Map<string, string>;
}

/** Refuses a value that is unsafe where it is going, or returns it as it must be written there. */
type Place = (value: string, name: string, textSoFar: string) => string;

/** Fills in one pass, so that braces and `${…}` inside a value stay text. */
export function fill(template: string, { args, variables }: Values, place: Place = (value) => value): string {
  return partsOf(template).reduce((filled, part) => {
    if (part.kind === "text") return filled + part.text;
    if (part.kind === "variable") return filled + (variables.get(part.name) ?? "");
    const value = String(args[part.name]);
    if (/\0|\p{Surrogate}/u.test(value)) refuseValue(part.name, "holds a character that is not text");
    return filled + place(value, part.name, filled);
  }, "");
}

/** False if the template needs an optional parameter that this call left out. */
export function canFill(template: string, { args }: Values): boolean {
  return namesIn(template, "parameter").every((name) => args[name] !== undefined);
}

/** Fills the values of `name: template` pairs, less those that cannot be filled. */
export function fillPairs(pairs: [string, string][], values: Values, place?: Place): [string, string][] {
  return pairs
    .filter(([, template]) => canFill(template, values))
    .map(([name, template]) => [name, fill(template, values, place)]);
}

export function refuseValue(name: string, reason: string): never {
  throw new ToolError(`${name} ${reason}.`);
}
