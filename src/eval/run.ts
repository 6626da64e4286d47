import PQueue from "p-queue";
import { type Attempt, attempt } from "./attempt.js";
import type { EvalCase } from "./cases.js";
import type { Setup } from "./stage.js";

/** After one of these, every further case would fail in the same way. */
const FATAL = ["unreachable", "unauthorized", "quota", "unknown_model"];

export interface CaseResult {
  evalCase: EvalCase;
  attempts: Attempt[];
}

export interface Run {
  results: CaseResult[];
  /** The names of the models that answered. */
  models: string[];
  /** Why some attempts were not made. */
  stopped?: string;
}

export interface RunOptions {
  repeat: number;
  concurrency: number;
  signal: AbortSignal;
  /** In place of the bot's own notice, which would blame the settings. */
  ifUnknownModel?: string;
  onAttempt(evalCase: EvalCase, attempt: Attempt): void;
}

/** Goes through all cases before it repeats any, so that a run that is stopped has the most to show. */
export async function runCases(cases: EvalCase[], setup: Setup, options: RunOptions): Promise<Run> {
  const results = cases.map((evalCase): CaseResult => ({ evalCase, attempts: [] }));
  const models = new Set<string>();
  const halt = new AbortController();
  const signal = AbortSignal.any([options.signal, halt.signal]);
  const queue = new PQueue({ concurrency: options.concurrency });

  async function play({ evalCase, attempts }: CaseResult): Promise<void> {
    // A signal of its own, or listeners would pile up on the run's.
    const made = signal.aborted ? undefined : await attempt(evalCase, setup, AbortSignal.any([signal]));
    if (!made) return;
    const { error = "", said = [] } = made.steps.at(-1) ?? {};
    if (FATAL.includes(error))
      return halt.abort((error === "unknown_model" && options.ifUnknownModel) || said.at(-1));
    for (const name of made.models) models.add(name);
    attempts.push(made);
    options.onAttempt(evalCase, made);
  }

  const rounds = Array.from({ length: options.repeat }, () => results);
  await queue.addAll(rounds.flat().map((result) => () => play(result)));
  return { results, models: [...models], ...(signal.aborted && { stopped: String(signal.reason) }) };
}
