import type { Turn } from "../turn/state.js";
import type { Call } from "./state.js";

/**
 * The calls whose turn it is: a run of reads side by side, or one write after all before it. A plan
 * states its dependencies, so of its steps only the writes wait, and only for each other.
 */
export function frontCalls(turn: Turn): Call[] {
  const open = turn.calls.filter((call) => call.state !== "done");
  const firstWrite = open.find((call) => call.effect === "write");
  const asked = open.filter((call) => !call.stepId);
  return open.filter((call) => {
    if (call.stepId) return call.effect === "read" || call === firstWrite;
    const before = asked.slice(0, asked.indexOf(call));
    return call.effect === "write" ? before.length === 0 : before.every(({ effect }) => effect === "read");
  });
}

/** One at a time, so that totals and cards follow the order in which they were asked for. */
export function nextInReview(turn: Turn): Call | undefined {
  return turn.calls.find((call) => call.state === "in_review");
}

export function runnableCalls(turn: Turn): Call[] {
  return frontCalls(turn).filter((call) => call.state === "ready" || call.state === "started");
}
