import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setupError } from "../config/problems.js";
import { readTextFile } from "../config/text-file.js";
import { checkYaml } from "../config/yaml-file.js";
import { SetupError } from "../ports/errors.js";
import type { Toolbox } from "../ports/tools.js";
import { caseList, type EvalCase, type StandIns } from "./cases.js";

const FOLDER = "evals";
/** A result is handed on as JSON, and any value may be prose. */
const READING = { typed: /^(steps\.)?results\./, prose: /./ };

/** Reads `evals/*.yaml`. Throws one `SetupError` for all that is wrong in them. */
export function loadCases(folder: string): EvalCase[] {
  const directory = join(folder, FOLDER);
  const names = existsSync(directory) ? readdirSync(directory).filter((name) => !name.startsWith(".")) : [];
  const problems = names
    .filter((name) => /\.ya?ml\.txt$/i.test(name))
    .map((name) => `${FOLDER}/${name} is not read, because of its name. Remove the .txt.`);
  const cases = names
    .filter((name) => /\.ya?ml$/i.test(name))
    .sort()
    .flatMap((name) => {
      const read = parseCases(readTextFile(join(directory, name)) ?? "", `${FOLDER}/${name}`);
      problems.push(...read.problems);
      return read.cases;
    });
  problems.push(...repeatedNames(cases));
  if (problems.length > 0) throw setupError(problems);
  if (cases.length === 0) {
    throw new SetupError(`There are no cases in ${join(directory, "*.yaml")}. docs/evals.md shows one.`);
  }
  return cases;
}

export function parseCases(text: string, file: string): { cases: EvalCase[]; problems: string[] } {
  const { value = [], problems, lineOf } = checkYaml(text, file, caseList, READING);
  const cases = value.map((each, index) => ({
    ...each,
    file,
    locate: (path: PropertyKey[]) => `${file}:${lineOf([index, ...path])}`,
  }));
  return { cases, problems };
}

function repeatedNames(cases: EvalCase[]): string[] {
  const first = new Map(cases.toReversed().map((each) => [each.name, each]));
  return cases.flatMap((each) => {
    const other = first.get(each.name) ?? each;
    return other === each
      ? []
      : `${each.locate([])}: the case at ${other.locate([])} has this name. Change one.`;
  });
}

/** A misspelt tool would pass `notCalls`, and in `results` would let the real one run. */
export async function checkToolNames(cases: EvalCase[], tools: Toolbox): Promise<void> {
  const problems: string[] = [];
  for (const each of cases) {
    for (const [tool, path] of toolsNamedIn(each)) {
      await tools.whenListed(tool);
      if (tools.traits(tool)?.fingerprint) continue;
      const fix = tools.traits(tool) ? "Its server does not answer: run errand doctor" : "Check its name";
      problems.push(`${each.locate(path)}: there is no tool ${JSON.stringify(tool)}. ${fix}.`);
    }
    // Each further case would wait for the same server.
    if (problems.length > 0 && tools.outages().length > 0) break;
  }
  if (problems.length > 0) throw setupError(problems);
}

function* toolsNamedIn(evalCase: EvalCase): Iterable<[tool: string, path: PropertyKey[]]> {
  function* standIns(owner: StandIns, path: PropertyKey[]): Iterable<[string, PropertyKey[]]> {
    for (const key of ["results", "errors"] as const) {
      for (const tool of owner[key].keys()) yield [tool, [...path, key, tool]];
    }
  }
  yield* standIns(evalCase, []);
  for (const [index, step] of evalCase.steps.entries()) {
    yield* standIns(step, ["steps", index]);
    for (const key of ["calls", "notCalls"] as const) {
      for (const { tool } of step.expect[key] ?? []) yield [tool, ["steps", index, "expect", key]];
    }
  }
}
