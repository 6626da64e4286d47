import { isFreeText } from "../../config/declared/parameters.js";
import { CALL_VALUES, soleParameter } from "../../config/declared/template.js";
import type { CommandAction } from "../../ports/settings.js";
import { forStartOfArgument } from "./call-values.js";
import { canFill, fill, fillPairs, refuseValue, type Values } from "./fill.js";

export interface CommandLine {
  program: string;
  args: string[];
  /** The declared variables alone. */
  env: Record<string, string>;
}

/** Each template stays one argument. Throws a `ToolError` for a value that a program would take for a flag. */
export function buildCommandLine({ argv, env }: CommandAction, values: Values): CommandLine {
  const [program = "", ...args] = argv
    .filter((template) => canFill(template, values))
    .map((template) => fillArgument(template, values));
  return { program, args, env: Object.fromEntries(fillPairs(Object.entries(env), values)) };
}

function fillArgument(template: string, values: Values): string {
  return fill(template, values, (value, name, textSoFar) => {
    const parameter = values.parameters.get(name);
    const isAtStart = /^-*$/.test(textSoFar);
    if (!isAtStart || parameter?.enum) return value;
    if (CALL_VALUES.has(name)) return forStartOfArgument(value);
    // An empty value would hand the start to the next character, as in `{app}-web`.
    if (value === "" && !soleParameter(template)) refuseValue(name, "must not be empty");
    // To many programs, @file means "read more arguments from there", and +word is an option.
    const flagMark = (isFreeText(parameter) ? /^[-@+]/ : /^-/).exec(value)?.[0];
    return flagMark ? refuseValue(name, `must not start with "${flagMark}"`) : value;
  });
}
