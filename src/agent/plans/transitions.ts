import { isDeepStrictEqual } from "node:util";
import { ASK_USER, PLAN, type PlanUpdate } from "../../ports/tools.js";
import { addCall, settleCall } from "../calls/calls.js";
import type { Call } from "../calls/state.js";
import { findInOutbox, newKey, send, tell } from "../delivery/outbox.js";
import { addToWorkingSet } from "../memory/working-set.js";
import type { Change } from "../runtime/change.js";
import { hasNews, type Turn } from "../turn/state.js";
import type { Plan, PlanStep } from "./state.js";
import { checklist, closingSummary, dependentsOf, isUnblocked, mergeSteps } from "./steps.js";

/** Takes in the model's latest calls: changes to the plan, and calls that carry out one of its steps. */
export function updatePlan(change: Change, turn: Turn): void {
  const ready = turn.calls.filter(({ state }) => state === "ready");
  // The plan first, or a call that came ahead of it would run again as its step.
  for (const call of ready) if (call.tool === PLAN) applyUpdate(change, turn, call);
  for (const call of ready) if (call.tool !== PLAN && turn.plan) claimStep(change, turn, turn.plan, call);
}

function applyUpdate(change: Change, turn: Turn, call: Call): void {
  // The runner has checked this shape, and each step's arguments against its tool.
  const update = call.args as PlanUpdate;
  const steps = mergeSteps(turn.plan?.steps ?? [], update.steps);
  if ("problem" in steps) {
    settleCall(change, turn, call, "invalid", `The plan was not accepted. ${steps.problem}`);
    return;
  }
  turn.plan = {
    ...turn.plan,
    key: turn.plan?.key ?? newKey(turn),
    title: update.title ?? turn.plan?.title ?? "Plan",
    steps,
  };
  // The model may have to call these itself, so they must be among the tools that it is shown.
  change.conversation.workingSet = addToWorkingSet(change.conversation.workingSet, {
    tools: steps.flatMap(({ tool, args }) => (tool && !args ? [tool] : [])),
  });
  if (update.abort) skipPending(turn.plan);
  settleCall(change, turn, call, "ok", "Accepted.");
}

/** Ties a call that the model made itself to the step that it is most likely meant for. */
function claimStep(change: Change, turn: Turn, { steps }: Plan, call: Call): void {
  const open = steps.filter(
    ({ tool, status, callId }) =>
      tool === call.tool && !callId && (status === "pending" || status === "failed"),
  );
  const candidates = [
    ...open.filter(({ args }) => isDeepStrictEqual(args, call.args)),
    ...open.filter(({ status, args }) => status === "pending" && !args),
    ...open.filter(({ status }) => status === "failed"),
  ];
  const step = candidates.find((candidate) => isUnblocked(steps, candidate));
  if (step) {
    Object.assign(step, {
      callId: call.id,
      args: call.args,
      fingerprint: call.fingerprint,
      status: "pending",
      outcome: undefined,
    });
  } else if (candidates[0] && call.effect === "write") {
    const { id, dependsOn } = candidates[0];
    settleCall(
      change,
      turn,
      call,
      "skipped",
      `Not run: step ${id} must wait until ${dependsOn.join(" and ")} is done.`,
    );
  }
}

/** Records what finished calls mean for their steps, and starts each step that needs no model. */
export function advancePlan(change: Change, turn: Turn): void {
  const { plan } = turn;
  if (!plan) return;
  for (const call of turn.calls) {
    const step = plan.steps.find(({ callId }) => callId === call.id);
    if (step && call.result) finishStep(plan, step, call);
  }
  for (const skipped of plan.steps.filter(({ status }) => status === "skipped")) {
    for (const step of dependentsOf(plan.steps, skipped)) {
      if (step.status === "pending" && !step.callId) step.status = "skipped";
    }
  }

  if (hasNews(turn)) {
    reconsiderSteps(plan);
    return;
  }
  const hasLapsed = turn.calls.some(
    ({ result }) => result?.outcome === "withdrawn" || result?.outcome === "expired",
  );
  if (turn.ending || hasLapsed) return;
  for (const step of plan.steps) {
    const { tool, args, fingerprint } = step;
    if (step.status !== "pending" || !tool || !args || !isUnblocked(plan.steps, step)) continue;
    if (turn.used.calls >= change.settings.limits.callsPerTurn) return;
    const call = addCall(change, turn, { tool, args });
    call.stepId = step.id;
    call.fingerprint = fingerprint ?? call.fingerprint;
    step.callId = call.id;
  }
}

/** A new message may change the plan, so the steps that have not started go back to the model. */
export function reconsiderSteps({ steps }: Plan): void {
  for (const step of steps) if (step.status === "pending" && !step.callId) step.args = undefined;
}

/** A step's call has ended, and `advancePlan` has yet to see it. */
export function hasFinishedStep({ plan, calls }: Turn): boolean {
  return calls.some(({ id, result }) => result && plan?.steps.some(({ callId }) => callId === id));
}

function finishStep({ steps }: Plan, step: PlanStep, { result, tool }: Call): void {
  const succeeded = result?.outcome === "ok" || result?.outcome === "confirmed";
  step.callId = undefined;
  step.status = succeeded ? "done" : "failed";
  step.outcome = succeeded ? undefined : result?.outcome;
  // Later arguments were written on the assumption that this would go as planned, or before the answer.
  if (!succeeded || tool === ASK_USER) {
    for (const later of dependentsOf(steps, step)) if (later.status !== "done") later.args = undefined;
  }
}

export function showPlan(change: Change, turn: Turn): void {
  if (!turn.plan || turn.plan.undeliverable) return;
  const content = checklist(turn.plan, turn.calls, false);
  if (isDeepStrictEqual(findInOutbox(change, turn.plan.key)?.content, content)) return;
  send(change, turn.plan.key, turn.address, content, { keep: true });
}

export function closePlan(change: Change, turn: Turn, wasAnswered: boolean): void {
  const { plan } = turn;
  if (!plan) return;
  // A step with no tool is done in words, which is what the answer was.
  const inWords = (): PlanStep | undefined =>
    plan.steps.find(
      (step) => wasAnswered && step.status === "pending" && !step.tool && isUnblocked(plan.steps, step),
    );
  for (let step = inWords(); step; step = inWords()) step.status = "done";
  skipPending(plan);
  if (!plan.undeliverable) send(change, plan.key, turn.address, checklist(plan, [], true));
  const summary = closingSummary(plan);
  if (summary) tell(change, turn, summary);
}

function skipPending({ steps }: Plan): void {
  for (const step of steps) if (step.status === "pending" && !step.callId) step.status = "skipped";
}
