import { formatTable, printable } from "../util/table.js";
import { clip, oneLine } from "../util/text.js";
import { money, plural } from "../util/wording.js";
import { type Attempt, sum } from "./attempt.js";
import { showCall } from "./judge.js";
import type { CaseResult, Run } from "./run.js";

const NAME_WIDTH = 60;
const SHOWN_CHARACTERS = 500;
/** Past this many cases, those that passed get no row of their own. */
const MOST_ROWS = 40;
const SERVER_FAULTS = ["server_error", "rate_limited", "stalled", "cut_off"];

function totalsOf(attempts: Attempt[]) {
  const costs = attempts.flatMap(({ cost }) => cost ?? []);
  return {
    passed: attempts.filter(({ passed }) => passed).length,
    attempts: attempts.length,
    tokens: sum(attempts.map(({ tokens }) => tokens)),
    ...(costs.length > 0 && { cost: sum(costs) }),
    ms: sum(attempts.map(({ ms }) => ms)),
  };
}

const attemptsOf = (results: CaseResult[]): Attempt[] => results.flatMap(({ attempts }) => attempts);

export const hasPassed = ({ results, stopped }: Run): boolean =>
  stopped === undefined && attemptsOf(results).every(({ passed }) => passed);

export function asJson({ results, models, stopped }: Run): object {
  const cases = results.map(({ evalCase: { name, file }, attempts }) => ({
    name,
    file,
    ...totalsOf(attempts),
    runs: attempts,
  }));
  return { models, ...totalsOf(attemptsOf(results)), stopped, cases };
}

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

/** The table, and then each way in which a case failed. */
export function asText({ results, models, stopped }: Run): string[] {
  const played = results.filter(({ attempts }) => attempts.length > 0);
  if (played.length === 0) return [];
  const all = totalsOf(attemptsOf(played));
  const row = (name: string, group: CaseResult[]): string[] => {
    const { passed, attempts, tokens, cost, ms } = totalsOf(attemptsOf(group));
    const counts = [`${passed}/${attempts}`, percent(passed, attempts), tokens.toLocaleString("en-US")];
    return [name, ...counts, cost === undefined ? "-" : money(cost), seconds(ms)];
  };
  const rows = [...new Set(played.map(({ evalCase }) => evalCase.file))].flatMap((file) => {
    const own = played.filter(({ evalCase }) => evalCase.file === file);
    const shown = own.filter(
      ({ attempts }) => played.length <= MOST_ROWS || attempts.some(({ passed }) => !passed),
    );
    const cases = shown.map((each) => row(`  ${clip(oneLine(each.evalCase.name), NAME_WIDTH)}`, [each]));
    return [row(file, own), ...cases];
  });
  const table = [["CASE", "PASSED", "RATE", "TOKENS", "COST", "TIME"], ...rows, row("All", played)];
  const by = models.length > 0 ? ` with ${models.join(", ")}` : "";
  const price = all.cost === undefined ? "" : `, at a cost of ${money(all.cost)}`;
  return [
    ...formatTable(table, { numbersFrom: 1 }),
    ...played.flatMap(failuresOf).map(printable),
    "",
    ...caveatsOf(attemptsOf(played), stopped),
    printable(
      `${all.passed} of ${plural(all.attempts, "attempt")} passed (${percent(all.passed, all.attempts)})${by}${price}.`,
    ),
  ];
}

function caveatsOf(attempts: Attempt[], stopped: string | undefined): string[] {
  const unanswered = attempts.filter(({ steps }) => SERVER_FAULTS.includes(steps.at(-1)?.error ?? "")).length;
  return [
    stopped !== undefined &&
      "The run was stopped early. Cases that had not ended are left out, with their tokens.",
    unanswered > 0 &&
      `In ${plural(unanswered, "failed attempt")} the server gave no answer, so the model was not judged.`,
    attempts.some(({ isEstimate }) => isEstimate) &&
      "The server did not report all usage, so tokens and cost are estimates.",
  ].filter((line) => line !== false);
}

/** Rounded down, so that 100% means all. */
const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / whole)}%`;

/** Attempts that missed the same things at the same step are shown once. */
function failuresOf({ evalCase, attempts }: CaseResult): string[] {
  const failed = attempts.filter(({ passed }) => !passed);
  const keys = failed.map(({ steps }) => JSON.stringify([steps.length, steps.at(-1)?.unmet]));
  return failed.flatMap(({ steps }, index) => {
    const last = steps.at(-1);
    if (!last || keys.indexOf(keys[index] ?? "") < index) return [];
    const times = keys.filter((key) => key === keys[index]).length;
    const happened = [
      ...last.calls.map((call) => `call ${showCall(call)} (${call.outcome})`),
      ...last.said.map((text) => `says ${oneLine(text)}`),
      ...(last.remarks ?? []).map(oneLine),
    ];
    const count = attempts.length > 1 ? `, ${times} of ${attempts.length} times` : "";
    return [
      "",
      `FAILED ${oneLine(evalCase.name)} (${evalCase.locate(["steps", steps.length - 1])})${count}`,
      ...labelled(`step ${steps.length}`, [last.action]),
      ...labelled("expected", last.unmet),
      ...labelled("happened", happened.length > 0 ? happened : ["nothing"]),
    ];
  });
}

const labelled = (label: string, lines: string[]): string[] =>
  lines.map((line, index) => `  ${(index === 0 ? label : "").padEnd(10)}${clip(line, SHOWN_CHARACTERS)}`);
