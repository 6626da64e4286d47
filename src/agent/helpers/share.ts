import type { Change } from "../runtime/change.js";
import { findCall } from "../runtime/change.js";
import type { HelperStep } from "../runtime/inputs.js";

// A helper spends its request's own steps, calls and time.

export function takeHelperStep(change: Change, { callId, wanted, modelMs, audit }: HelperStep): void {
  change.audit.push(...audit);
  const { turn, call } = findCall(change, callId) ?? {};
  if (!turn || !call) return;
  const { used } = turn;
  const { stepsPerTurn, callsPerTurn, turnTimeMs } = change.settings.limits;
  used.modelMs += modelMs;
  // The last step is the request's, to answer with.
  const limits = {
    stepsPerTurn: wanted.steps > 0 && used.steps + wanted.steps >= stepsPerTurn,
    callsPerTurn: used.calls + wanted.calls > callsPerTurn,
    turnTime: used.modelMs >= turnTimeMs,
  };
  call.limitHit = Object.entries(limits).find(([, isHit]) => isHit)?.[0];
  if (call.limitHit) return;
  used.steps += wanted.steps;
  used.calls += wanted.calls;
}
