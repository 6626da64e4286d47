import { isDeepStrictEqual } from "node:util";
import type { Checklist } from "../../ports/content.js";
import type { PlanUpdate } from "../../ports/tools.js";
import { clip, oneLine } from "../../util/text.js";
import { literal } from "../../util/wording.js";
import type { CallOutcome } from "../calls/audit.js";
import type { Call } from "../calls/state.js";
import { LIMITS } from "../limits.js";
import type { Plan, PlanStep } from "./state.js";

/** To the model such a step has failed, since it must decide what follows. To people, nothing went wrong. */
const CALLED_OFF: CallOutcome[] = ["denied", "expired", "withdrawn", "cancelled", "skipped"];

/** The plan with these changes, or what is wrong with them. A step that is done or under way never changes. */
export function mergeSteps(
  steps: PlanStep[],
  updates: PlanUpdate["steps"] = [],
): PlanStep[] | { problem: string } {
  const merged = new Map(steps.map((step) => [step.id, step]));
  for (const [index, { id, status, ...given }] of updates.entries()) {
    const old = merged.get(id);
    if (updates.findIndex((other) => other.id === id) < index) {
      return { problem: `Two steps have the id "${id}".` };
    }
    if (old && (old.status === "done" || old.callId)) {
      const isSame =
        (given.tool ?? old.tool) === old.tool && isDeepStrictEqual(given.args ?? old.args, old.args);
      if (isSame) continue;
      return { problem: `Step "${id}" has already run. Give a new step a new id.` };
    }
    // Arguments belong to the tool that they were checked against.
    const kept = given.tool === undefined ? old : { purpose: old?.purpose, dependsOn: old?.dependsOn };
    const { purpose, dependsOn = [], tool, args, fingerprint } = { ...kept, ...given };
    if (!purpose) return { problem: `Step "${id}" needs a purpose.` };
    if (status === "done" && tool) return { problem: `Step "${id}" is done only when ${tool} has run.` };
    merged.set(id, { id, purpose, dependsOn, tool, args, fingerprint, status: status ?? "pending" });
  }
  const problem = flawIn([...merged.values()]);
  return problem ? { problem } : [...merged.values()];
}

function flawIn(steps: PlanStep[]): string | undefined {
  if (steps.length === 0) return "A plan needs steps.";
  if (steps.length > LIMITS.planSteps) return `A plan may have at most ${LIMITS.planSteps} steps.`;
  for (const step of steps) {
    const missing = step.dependsOn.find((id) => !steps.some((other) => other.id === id));
    if (missing !== undefined) return `Step "${step.id}" depends on "${missing}", which is not a step.`;
  }
  const circular = steps.find((step) => dependentsOf(steps, step).includes(step));
  return circular && `The dependencies form a cycle through step "${circular.id}".`;
}

/** Direct and indirect. */
export function dependentsOf(steps: PlanStep[], root: PlanStep): PlanStep[] {
  const found = new Set(steps.filter(({ dependsOn }) => dependsOn.includes(root.id)));
  for (const { id } of found) {
    for (const step of steps) if (step.dependsOn.includes(id)) found.add(step);
  }
  return [...found];
}

/** Nothing but the model, or a free moment, stands between it and running. */
export function isUnblocked(steps: PlanStep[], step: PlanStep): boolean {
  return (
    !step.callId &&
    step.dependsOn.every((id) => steps.some((other) => other.id === id && other.status === "done"))
  );
}

export function checklist({ title, steps }: Plan, calls: Call[], hasEnded: boolean): Checklist {
  const done = steps.filter(({ status }) => status === "done").length;
  return {
    kind: "plan",
    title: clip(oneLine(title), 100),
    steps: steps.map((step, index) => ({
      id: String(index + 1),
      title: clip(oneLine(step.purpose), 80),
      ...standingOf(
        step,
        calls.find(({ id }) => id === step.callId),
      ),
    })),
    markdown: hasEnded ? `${done} of ${steps.length} done.` : "",
  };
}

function standingOf(
  { status, outcome }: PlanStep,
  call: Call | undefined,
): Pick<Checklist["steps"][number], "status" | "note"> {
  if (call?.interaction) return { status: "waiting" };
  if (call) {
    const isQueued = call.effect === "write" && call.state !== "started";
    return isQueued ? { status: "pending", note: "queued" } : { status: "running" };
  }
  if (status !== "failed" || !outcome) return { status };
  if (outcome === "unknown") return { status, note: "may have run" };
  return CALLED_OFF.includes(outcome) ? { status: "skipped", note: outcome } : { status };
}

/** For the requester, written by code so that it cannot gloss over a step. Undefined if all were done. */
export function closingSummary({ steps }: Plan): string | undefined {
  const describe = ({ purpose, outcome }: PlanStep): string =>
    literal(clip(purpose, 80)) +
    (outcome ? ` (${outcome === "unknown" ? "it may have run" : outcome.replace("_", " ")})` : "");
  const done = steps.filter(({ status }) => status === "done").map(describe);
  const undone = steps.filter(({ status }) => status !== "done").map(describe);
  return undone.length > 0
    ? `**Done:** ${done.join("; ") || "nothing"}.\n**Not done:** ${undone.join("; ")}.`
    : undefined;
}

/** For the model: where the plan stands, and what it must decide. */
export function planReport({ steps }: Plan): string {
  const stateOf = (step: PlanStep): string => {
    if (step.status === "failed") {
      return "failed. With plan, retry it (send it again), skip it, change the steps, or abort";
    }
    if (step.status !== "pending") return step.status;
    if (!isUnblocked(steps, step)) return `waits for ${step.dependsOn.join(", ")}`;
    if (step.tool) return `yours now: call ${step.tool}`;
    // An answer ends the turn, and with it the steps that follow.
    const isLast = dependentsOf(steps, step).every(({ tool }) => !tool);
    return isLast ? "yours now: do it in your answer" : "yours now: do it, then mark it done with plan";
  };
  const isOver = steps.every(({ status }) => status === "done" || status === "skipped");
  return [
    isOver ? "The plan has ended. Tell the requester what was and was not done." : "The plan needs you.",
    ...steps.map((step) => `- ${step.id} (${clip(step.purpose, 80)}): ${stateOf(step)}`),
  ].join("\n");
}
