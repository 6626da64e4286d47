import { parametersOf } from "../agent/calls/typed-arguments.js";
import { emptyWorkingSet } from "../agent/memory/working-set.js";
import { setupError } from "../config/problems.js";
import { OPERATOR_ID } from "../ports/events.js";
import type { JsonObject } from "../ports/json.js";
import type { ToolSpec } from "../ports/model.js";
import type { Scope, Toolbox } from "../ports/tools.js";
import type { EvalCase, ExpectedCall, StandIns } from "./cases.js";

const ANYWHERE: Scope = {
  requester: { id: OPERATOR_ID, name: "", groups: [] },
  place: { platform: "", workspace: "", channel: "", channelName: "", direct: false },
  // Some tools and arguments are offered only where there is a table.
  workingSet: { ...emptyWorkingSet(), tables: [{ id: "any", blob: "" }] },
};

/** A misspelt tool or argument would pass `notCalls`, and in `results` would let the real one run. */
export async function checkToolNames(cases: EvalCase[], tools: Toolbox): Promise<void> {
  const problems: string[] = [];
  for (const each of cases) {
    for (const [{ tool, args }, path] of toolsNamedIn(each)) {
      await tools.whenListed(tool);
      if (tools.traits(tool)?.fingerprint) {
        const spec = tools.offer(ANYWHERE).find(({ name }) => name === tool);
        if (spec) problems.push(...faultsOf(args, spec).map((fault) => `${each.locate(path)}: ${fault}`));
        continue;
      }
      const fix = tools.traits(tool) ? "Its server does not answer: run errand doctor" : "Check its name";
      problems.push(`${each.locate(path)}: there is no tool ${JSON.stringify(tool)}. ${fix}.`);
    }
    // Each further case would wait for the same server.
    if (problems.length > 0 && tools.outages().length > 0) break;
  }
  if (problems.length > 0) throw setupError(problems);
}

function* toolsNamedIn(evalCase: EvalCase): Iterable<[ExpectedCall, PropertyKey[]]> {
  function* standIns(owner: StandIns, path: PropertyKey[]): Iterable<[ExpectedCall, PropertyKey[]]> {
    for (const key of ["results", "errors"] as const) {
      for (const tool of owner[key].keys()) yield [{ tool, args: {} }, [...path, key, tool]];
    }
  }
  yield* standIns(evalCase, []);
  for (const [index, step] of evalCase.steps.entries()) {
    yield* standIns(step, ["steps", index]);
    for (const key of ["calls", "notCalls"] as const) {
      for (const call of step.expect[key] ?? []) yield [call, ["steps", index, "expect", key]];
    }
  }
}

function faultsOf(args: JsonObject, spec: ToolSpec): string[] {
  const parameters = parametersOf(spec);
  return Object.entries(args).flatMap(([name, value]) => {
    const schema = parameters.get(name);
    if (!schema && !spec.parameters.additionalProperties) {
      return `${spec.name} has no argument "${name}". It has ${[...parameters.keys()].join(", ") || "none"}.`;
    }
    const isNumber = schema?.type === "number" || schema?.type === "integer";
    const isText = typeof value === "string" && Number.isNaN(Number(value));
    return isNumber && isText ? `${name} is a number, so it can never be "${value}". Write a plain one.` : [];
  });
}
