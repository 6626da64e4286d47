import { isRequestersAlone } from "../rules/policy.js";
import { openCards, type Turn } from "../state.js";
import { mention } from "../wording.js";
import { frontCalls } from "../work.js";
import { dropCall, NEW_MESSAGE_FIRST, settleCall } from "./calls.js";
import { policyOf } from "./cards.js";
import type { Change } from "./change.js";
import { reconsiderSteps } from "./plans.js";

// Any new message may be a correction of what its sender asked for earlier.

const WITHDRAWN = "the requester sent a new message instead of approving it.";

/**
 * Has the model read the message before another write starts. A write still goes ahead if others
 * approved it, or if the requester has approved it and it is next.
 */
export function holdBackWrites(change: Change, turn: Turn): void {
  const next = frontCalls(turn);
  for (const call of turn.calls) {
    if (call.effect !== "write" || call.state !== "ready" || call.unknownAttempts.length > 0) continue;
    const isApproved = call.approvers.some(({ id }) => id !== turn.requester.id || next.includes(call));
    if (!isApproved) settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
  }
  if (turn.plan) reconsiderSteps(turn.plan);
}

/** Withdraws the cards that only the requester had to approve, and says whether there were any. */
export function withdrawCards(change: Change, turn: Turn): boolean {
  const cards = openCards([turn]).filter(
    (card) =>
      card.interaction.kind === "approval" && isRequestersAlone(policyOf(change, card), turn.requester.id),
  );
  const footer = `Withdrawn: ${mention(turn.requester)} sent a new message instead.`;
  for (const { call } of cards) dropCall(change, turn, call, "withdrawn", footer, WITHDRAWN);
  return cards.length > 0;
}
