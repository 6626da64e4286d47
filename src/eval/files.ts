import { existsSync, readdirSync } from "node:fs";
import { join, sep } from "node:path";
import { setupError } from "../config/problems.js";
import { readTextFile } from "../config/text-file.js";
import { checkYaml } from "../config/yaml-file.js";
import { SetupError } from "../ports/errors.js";
import { caseList, type EvalCase } from "./cases.js";

const FOLDER = "evals";
/** A result is handed on as JSON, and any value may be prose. */
const READING = { typed: /^(steps\.)?results\./, prose: /./ };

/** Reads the YAML files under `evals/`. Throws one `SetupError` for all that is wrong in them. */
export function loadCases(folder: string): EvalCase[] {
  const directory = join(folder, FOLDER);
  const names = (existsSync(directory) ? readdirSync(directory, { recursive: true, encoding: "utf8" }) : [])
    .map((name) => name.replaceAll(sep, "/"))
    .filter((name) => !/(^|\/)\./.test(name));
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
    throw new SetupError(
      `There are no cases in ${join(directory, "*.yaml")}. docs/reference/evals.md shows one.`,
    );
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
