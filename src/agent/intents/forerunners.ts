import { briefOf } from "../approvals/arguments.js";
import { renewCard } from "../approvals/interactions.js";
import { askAgain } from "../calls/reviewing.js";
import type { Call } from "../calls/state.js";
import type { Change } from "../runtime/change.js";
import { turnsOf } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { kindOf, siblingsOf } from "./siblings.js";

const MOST_KEPT = 5;
const OVERTAKEN = "another request like it has gone ahead";

/** An approved call has begun. Its siblings must say so, and be signed knowing it. */
export function noteForerunner(change: Change, turn: Turn, call: Call): void {
  const forerunner = { callId: call.id, kind: kindOf(change, call), brief: briefOf(call) };
  const isNews = (other: Turn): boolean =>
    other !== turn && !other.forerunners?.some(({ callId }) => callId === call.id);
  const others = turnsOf(change, turn.requester).filter(isNews);
  for (const other of others)
    other.forerunners = [...(other.forerunners ?? []), forerunner].slice(-MOST_KEPT);
  for (const sibling of siblingsOf(change, turn, call)) {
    const { interaction, state } = sibling.call;
    if (!others.includes(sibling.turn) || state === "in_review") continue;
    // Only a new post calls back those who have signed.
    if (interaction?.votes.length === 0) renewCard(change, { ...sibling, interaction });
    else askAgain(change, sibling.turn, sibling.call, OVERTAKEN);
  }
}
