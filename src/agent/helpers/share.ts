import { type Change, findCall } from "../runtime/change.js";
import type { HelperStep } from "../runtime/inputs.js";

// A helper spends its request's own steps, calls and time.

export function takeHelperStep(change: Change, { callId, wanted, modelMs, audit }: HelperStep): void {
  change.audit.push(...audit);
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || !call) return;
  const { used } = turn;
  const { stepsPerTurn, callsPerTurn, turnTimeMs } = change.settings.limits;
  used.modelMs += modelMs;
  // The request keeps a step back to answer with, and so does each helper that has begun.
  const keptBack =
    1 + turn.calls.filter(({ state, helper }) => state !== "done" && helper === "working").length;
  const free = stepsPerTurn - used.steps - keptBack;
  const limits = {
    stepsPerTurn: wanted.steps > 0 && (call.helper ? call.helper === "answering" : free < 2),
    callsPerTurn: used.calls + wanted.calls > callsPerTurn,
    turnTime: used.modelMs >= turnTimeMs,
  };
  call.limitHit = Object.entries(limits).find(([, isHit]) => isHit)?.[0];
  if (call.limitHit) return;
  if (wanted.steps > 0) call.helper = free > 0 ? "working" : "answering";
  used.steps += wanted.steps;
  used.calls += wanted.calls;
}
