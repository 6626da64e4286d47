import { readBotFolder } from "../app/bot-folder.js";
import type { EvalCase } from "../eval/cases.js";
import { loadCases } from "../eval/files.js";
import { asJson, asText, hasPassed, seconds } from "../eval/report.js";
import { runCases } from "../eval/run.js";
import { openSetup } from "../eval/setup.js";
import { SetupError } from "../ports/errors.js";
import { blankSecrets } from "../util/secrets.js";
import { printable } from "../util/table.js";
import { oneLine } from "../util/text.js";
import { plural } from "../util/wording.js";
import { readCount } from "./count.js";
import { logToFile } from "./log-file.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";

export interface EvalOptions {
  repeat: string;
  concurrency: string;
  model?: string;
  json?: boolean;
}

/** Says whether every case passed. */
export async function evaluate(folder: string, filters: string[], options: EvalOptions): Promise<boolean> {
  const repeat = readCount("--repeat", options.repeat, 100);
  const concurrency = readCount("--concurrency", options.concurrency, 32);
  const cases = select(loadCases(folder), filters);
  const configured = await readBotFolder(folder, process.env);
  const log = logToFile(configured, "eval.log");
  surviveStrayRejections(log);
  const setup = await openSetup(configured, cases, options.model, log);

  const interrupt = new AbortController();
  void stopRequested().then(() => interrupt.abort("Interrupted."));
  const total = `${cases.length * repeat}`;
  let done = 0;
  console.error(`Running ${plural(cases.length, "case")}${repeat > 1 ? `, ${repeat} times each` : ""}.`);
  const run = await runCases(cases, setup, {
    repeat,
    concurrency,
    signal: interrupt.signal,
    ifUnknownModel:
      options.model &&
      `The server does not know the model of --model ${options.model}. Give a name that it has, or one of ${[...configured.modelServers.keys()].join(", ")}.`,
    onAttempt({ name }, { passed, ms }) {
      const count = `${++done}`.padStart(total.length);
      console.error(
        printable(`${count}/${total} ${passed ? "pass" : "FAIL"}  ${oneLine(name)} (${seconds(ms)})`),
      );
    },
  }).finally(setup.close);

  // A read's result may hold a secret, which the model may repeat.
  const lines = options.json ? [JSON.stringify(asJson(run))] : ["", ...asText(run)];
  process.stdout.write(blankSecrets(`${lines.join("\n")}\n`, configured.environment.secrets));
  if (run.stopped) console.error(`Stopped after ${done} of ${total}. ${run.stopped}`);
  return hasPassed(run);
}

function select(cases: EvalCase[], filters: string[]): EvalCase[] {
  const matches = ({ name, file }: EvalCase, filter: string): boolean =>
    // The folder's name alone would match every case.
    [name, file.slice(filter.includes("/") ? 0 : file.indexOf("/"))].some((text) =>
      text.toLowerCase().includes(filter.toLowerCase().replace(/^\.\//, "")),
    );
  const unused = filters.find((filter) => !cases.some((each) => matches(each, filter)));
  if (unused !== undefined) {
    throw new SetupError(`No case has "${unused}" in its name or its file's. Leave it out to run them all.`);
  }
  return cases.filter((each) => filters.length === 0 || filters.some((filter) => matches(each, filter)));
}
