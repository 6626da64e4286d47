import { briefOf } from "../approvals/arguments.js";
import { renewCard } from "../approvals/interactions.js";
import { askAgain } from "../calls/reviewing.js";
import type { Call } from "../calls/state.js";
import { type Change, turnsOf } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { kindOf, NAMED_SIBLINGS, siblingsOf } from "./siblings.js";

const MOST_KEPT = 5;
const OVERTAKEN = "another request like it has gone ahead";

/** An approved call has begun. Its siblings must say so, and be signed knowing it. */
export function noteForerunner(change: Change, turn: Turn, call: Call): void {
  const { conversation, now } = change;
  if (conversation.forerunners?.some(({ callId }) => callId === call.id)) return;
  const kind = kindOf(change, call);
  const forerunner = { callId: call.id, kind, brief: briefOf(call), requesterId: turn.requester.id, at: now };
  const siblings = siblingsOf(change, turn, call);
  const earlier = siblings.filter(({ isEarlier }) => isEarlier);
  const near = [
    ...earlier.slice(-NAMED_SIBLINGS),
    ...siblings.slice(earlier.length).slice(0, NAMED_SIBLINGS),
  ];
  // In a long queue, rewriting every card at each approval would use up the platform's rate limit.
  const isWarnedEnough = (sibling: (typeof siblings)[number]): boolean =>
    !near.includes(sibling) &&
    sibling.call.interaction?.votes.length === 0 &&
    !!sibling.turn.forerunners?.some((other) => other.kind === kind);
  const affected = siblings.filter((sibling) => !isWarnedEnough(sibling));
  const isSpared = (other: Turn): boolean =>
    siblings.some((each) => each.turn === other) && !affected.some((each) => each.turn === other);
  for (const holder of [
    conversation,
    ...turnsOf(change, turn.requester).filter((other) => other !== turn && !isSpared(other)),
  ]) {
    holder.forerunners = [...(holder.forerunners ?? []), forerunner].slice(-MOST_KEPT);
  }
  for (const sibling of affected) {
    const { interaction, approvers } = sibling.call;
    // Only a new post calls back those who have signed.
    if (interaction?.kind === "approval" && interaction.votes.length === 0)
      renewCard(change, { ...sibling, interaction });
    else if (interaction?.kind === "approval" || approvers.length > 0)
      askAgain(change, sibling.turn, sibling.call, OVERTAKEN);
  }
}
