import type { Message } from "../testing/messages.js";
import { join } from "../testing/participant.js";
import { aborted } from "../util/async.js";
import type { CaseStep, EvalCase } from "./cases.js";
import { type Observation, unmet } from "./judge.js";
import { openStage, type Setup, type Stage } from "./stage.js";

interface StepResult extends Observation {
  /** Such as `say "hello"`. */
  action: string;
  /** What was expected and did not happen. */
  unmet: string[];
  /** What else may explain that: refused calls, and the cards that still wait. */
  remarks?: string[];
  /** The code of a request that failed. */
  error?: string;
}

export interface Attempt {
  passed: boolean;
  /** Up to the first that failed, since later ones build on it. */
  steps: StepResult[];
  /** The names of those that were asked. */
  models: string[];
  tokens: number;
  /** Absent unless the model has prices. */
  cost?: number;
  /** The server reported no usage, so those two are estimates. */
  isEstimate?: boolean;
  ms: number;
}

/** Plays a case once. Undefined if the signal cut it short. */
export async function attempt(
  evalCase: EvalCase,
  setup: Setup,
  signal: AbortSignal,
): Promise<Attempt | undefined> {
  const stage = await openStage(setup);
  const startedAt = performance.now();
  const steps = await Promise.race([play(evalCase, stage), aborted(signal)]).finally(stage.close);
  if (!steps) return undefined;
  const costs = stage.modelCalls.flatMap(({ cost }) => cost ?? []);
  return {
    passed: steps.every((step) => step.unmet.length === 0),
    steps,
    models: [...new Set(stage.modelCalls.flatMap(({ model }) => model ?? []))],
    tokens: sum(stage.modelCalls.map(({ tokens }) => tokens)),
    ...(costs.length > 0 && { cost: sum(costs) }),
    ...(stage.modelCalls.some(({ isEstimate }) => isEstimate) && { isEstimate: true }),
    ms: Math.round(performance.now() - startedAt),
  };
}

export const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

async function play(evalCase: EvalCase, stage: Stage): Promise<StepResult[]> {
  const results: StepResult[] = [];
  for (const step of evalCase.steps) {
    stage.standInTools.standIns = [step, evalCase];
    const result = await playStep(step, evalCase, stage);
    results.push(result);
    if (result.unmet.length > 0) break;
  }
  return results;
}

async function playStep(step: CaseStep, { people }: EvalCase, stage: Stage): Promise<StepResult> {
  const { room, recorder } = stage;
  const { say, press = "", text, as: name, channel, thread, expect } = step;
  const person = join(room, name, people.get(name));
  const action = say === undefined ? `press ${JSON.stringify(press)}` : `say ${JSON.stringify(say)}`;
  let messages: Message[];
  if (say !== undefined) messages = await person.say(say, { channel, thread });
  else {
    const cards = room.messages.all.filter(({ buttons }) => buttons.length > 0);
    const found = findButton(cards, press, text !== undefined, stage);
    const said = cards.map((card) => `${card.text} ${card.buttons.map((each) => `[${each}]`).join(" ")}`);
    const wanted = `a button ${JSON.stringify(press)}${text === undefined ? "" : " that opens a form"}`;
    if (!found) return { action, unmet: [wanted], calls: [], said, cited: [] };
    messages = await person.press(found.label, { card: found.card, text });
  }

  // A question that has been answered repeats the person's own words.
  const said = messages
    .filter(({ kind, buttons }) => kind !== "approval" && (kind !== "question" || buttons.length > 0))
    .map((message) => message.text);
  const calls = await recorder.takeCalls(stage.store, room.places);
  const waiting = room.messages.waiting.filter(({ kind }) => kind === "approval");
  const remarks = [
    ...recorder.invalid.splice(0).map((call) => `invalid: ${call}`),
    ...(say === undefined ? waiting.map((card) => `still waits: ${card.text}`) : []),
  ];
  const cited = said.flatMap((answer) => recorder.citedIn(answer));
  const seen = { calls, said, cited, ...(remarks.length > 0 && { remarks }) };
  const [error] = stage.failures;
  if (error) return { action, unmet: ["an answer"], error, ...seen };
  return { action, unmet: unmet(expect, seen), ...seen };
}

/** On the newest card that has one. A model words its own choices, so a part of a label will do. */
function findButton(
  cards: Message[],
  wanted: string,
  hasText: boolean,
  { room }: Stage,
): { card: Message; label: string } | undefined {
  const buttons = cards
    .toReversed()
    .flatMap((card) => card.buttons.map((label) => ({ card, label })))
    .filter(({ card, label }) => room.messages.opensForm(label, card) === hasText);
  const lower = wanted.toLowerCase();
  return (
    buttons.find(({ label }) => label.toLowerCase() === lower) ??
    buttons.find(({ label }) => label.toLowerCase().includes(lower))
  );
}
