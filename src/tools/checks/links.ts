import { holds, rulesOf } from "../../agent/index.js";
import { isObject, type JsonObject, valueAt } from "../../ports/json.js";
import type { Condition, Settings } from "../../ports/settings.js";
import type { ToolTraits } from "../../ports/tools.js";
import { mergeMatching } from "../../util/globs.js";
import { placeholdersIn } from "../cards/templates.js";
import { argumentAt, defaultsOf, typesAt } from "./schemas.js";

/** The tools that a preview or an undo may name. */
export interface Catalogue {
  settings: Settings;
  /** Undefined for a tool that does not exist or is disabled. */
  traitsOf(name: string): ToolTraits | undefined;
  /** Whether every MCP server has listed its tools. */
  isComplete: boolean;
}

/** Why a preview or an undo could not run, each with its fix. `args` is undefined where a function makes them. */
export function linkFaults(
  key: "preview" | "undo",
  { tool, args }: { tool: string; args: JsonObject | undefined },
  { settings, traitsOf, isComplete }: Catalogue,
): string[] {
  const traits = traitsOf(tool);
  if (traits) {
    const unfit = key === "preview" ? unfitForPreview(tool, traits, args) : unfitForUndo(tool, traits);
    return unfit ? [`names ${tool}, which ${unfit}`] : argumentFaults(tool, traits.parameters, args);
  }
  if (mergeMatching(settings.tools, tool).enabled === false) {
    return [`names ${tool}, which is disabled. Set tools.${tool}.enabled to true, or name another tool.`];
  }
  if (tool.includes("__") && !isComplete) return [];
  return [`names ${tool}, but there is no such tool. Correct the name; an MCP tool's is server__tool.`];
}

function unfitForPreview(tool: string, traits: ToolTraits, args: JsonObject = {}): string | undefined {
  if (traits.effect !== "read") {
    return `is a write. Name a read, or set tools.${tool}.effect to read if it changes nothing.`;
  }
  if (!traits.summary) return "only the model can use. Name another read.";
  return mayAsk(traits, args)
    ? `can need approval, and a preview runs unasked. Name another read, or set tools.${tool}.approval to never.`
    : undefined;
}

function unfitForUndo(tool: string, { effect }: ToolTraits): string | undefined {
  return effect === "write"
    ? undefined
    : `is a read. Name the write that takes a call back, or set tools.${tool}.effect to write.`;
}

/** Whether some call with these arguments needs approval, whatever is filled into them. */
function mayAsk(traits: ToolTraits, given: JsonObject): boolean {
  const args = { ...defaultsOf(traits.parameters), ...given };
  const isFixed = ({ path: [name = ""] }: Condition): boolean =>
    placeholdersIn(args[name] ?? null).length === 0;
  const fails = (condition: Condition): boolean =>
    isFixed(condition) && !holds(condition, valueAt(args, condition.path));
  for (const { when, whenTotal, policy } of rulesOf(traits)) {
    if (when.some(fails)) continue;
    if (policy !== "never") return true;
    if (!whenTotal && when.every(isFixed)) return false;
  }
  return false;
}

function argumentFaults(tool: string, parameters: JsonObject = {}, args: JsonObject | undefined): string[] {
  if (!args) return [];
  const unknown = pathsIn(args).flatMap((path) => argumentAt(parameters, path).fault ?? []);
  const isMissing = (name: string): boolean =>
    args[name] === undefined || (args[name] === null && !typesAt(parameters, [name]).includes("null"));
  // A server may list an argument as required though it has a default, which is filled in.
  const defaults = defaultsOf(parameters);
  const required = Array.isArray(parameters.required) ? parameters.required.map(String) : [];
  const missing = required.filter((name) => isMissing(name) && defaults[name] === undefined);
  return [
    ...[...new Set(unknown)].map((fault) => `has args that do not fit ${tool}: ${fault}. Correct them.`),
    ...missing.map((name) => `gives ${tool} no ${name}, which it requires. Add ${name} under args.`),
  ];
}

function pathsIn(args: JsonObject): string[][] {
  return Object.entries(args).flatMap(([name, value]) => [
    [name],
    ...(isObject(value) ? pathsIn(value).map((path) => [name, ...path]) : []),
  ]);
}
