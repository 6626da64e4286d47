import type { Prose } from "../../ports/content.js";
import type { Call } from "../calls/state.js";
import { findInOutbox, newKey, release, revise, send } from "../delivery/outbox.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { describeWork, isOnTimeline } from "./lines.js";

/** Each edit waits this much longer than the last, since cards and answers share the platform's quota. */
const EDIT_GAP_MS = 1000;
const LONGEST_EDIT_GAP_MS = 15_000;

const timelineOf = (markdown: string): Prose => ({ kind: "notice", markdown, isTimeline: true });

export function noteEnded(turn: Turn, call: Call): void {
  if (!call.result || !isOnTimeline(turn, call)) return;
  const { outcome } = call.result;
  turn.timeline ??= { ended: [], toolMs: 0 };
  const alike = turn.timeline.ended.find((each) => each.tool === call.tool && each.outcome === outcome);
  if (alike) alike.count += 1;
  else turn.timeline.ended.push({ tool: call.tool, outcome, count: 1 });
}

/** For a result that has come in time. A late one has been waiting for a person. */
export function countTime({ now }: Change, turn: Turn, startedAt = now): void {
  turn.timeline ??= { ended: [], toolMs: 0 };
  turn.timeline.toolMs += now - startedAt;
}

export function showTimeline(change: Change, turn: Turn): void {
  const key = turn.timeline?.key;
  if (key === undefined) {
    if (isSlow(change, turn)) openTimeline(change, turn);
    return;
  }
  const message = findInOutbox(change, key);
  const markdown = describeWork(turn);
  // It leaves the outbox only if the platform has refused it.
  if (!message || !markdown || message.content?.markdown === markdown) return;
  // While a card waits, no more news is likely.
  const isSettled = turn.calls.some(({ interaction }) => interaction);
  const wasShown = message.status === "sent";
  revise(change, key, timelineOf(markdown), { keep: true });
  if (isSettled && message.failures === 0) message.retryAt = undefined;
  else if (wasShown)
    message.retryAt = change.now + Math.min(message.version * EDIT_GAP_MS, LONGEST_EDIT_GAP_MS);
}

/** Gives its message its last words. Whatever the request does later gets a new one. */
export function closeTimeline(change: Change, turn: Turn): void {
  const message = turn.timeline?.key && findInOutbox(change, turn.timeline.key);
  if (message) {
    const markdown = describeWork({ ...turn, calls: [] });
    if (message.content?.markdown === markdown) release(change, message.key);
    else revise(change, message.key, markdown ? timelineOf(markdown) : undefined);
    if (message.failures === 0) message.retryAt = undefined;
  }
  turn.timeline = undefined;
}

/** Waits for people do not count, and calls that ran side by side count once. */
function isSlow({ now }: Change, turn: Turn): boolean {
  const workedMs = Math.min(now - turn.openedAt, turn.used.modelMs + (turn.timeline?.toolMs ?? 0));
  return workedMs >= LIMITS.quickRequestMs || turn.calls.some(({ progress }) => progress);
}

function openTimeline(change: Change, turn: Turn): void {
  const isWorking = turn.calls.some((call) => !call.interaction && isOnTimeline(turn, call));
  const markdown = describeWork(turn);
  if (!isWorking || !markdown || turn.ending) return;
  const key = newKey(turn);
  turn.timeline = { ended: [], toolMs: 0, ...turn.timeline, key };
  send(change, key, turn.address, timelineOf(markdown), { keep: true });
}
