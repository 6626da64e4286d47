import { clip } from "../../util/text.js";
import { mention } from "../../util/wording.js";
import { policiesOf } from "../approvals/call-policy.js";
import { openCards } from "../approvals/open-cards.js";
import { isRequestersAlone } from "../approvals/policy.js";
import { recordVote } from "../calls/audit-record.js";
import { dropCall, NEW_MESSAGE_FIRST, settleCall } from "../calls/calls.js";
import { frontCalls } from "../calls/order.js";
import { quoteAsides, quoteMessage } from "../memory/quote.js";
import { reconsiderSteps } from "../plans/transitions.js";
import { type Change, turnsOf } from "../runtime/change.js";
import type { ResolvedMessage } from "../runtime/events.js";
import type { Turn } from "./state.js";

// Any new message may be a correction of what its sender asked for earlier.

const WITHDRAWN = "the requester sent a new message instead of approving it.";
const MOST_ASIDES = 10;
const ASIDE_CHARACTERS = 1000;

/**
 * Has each of the sender's requests read the message before it starts another write. `reader` takes
 * the message in itself; the rest get a copy.
 */
export function heed(change: Change, message: ResolvedMessage, reader: Turn | undefined): void {
  let aside: string | undefined;
  for (const turn of correctableTurns(change, message)) {
    if (turn.command || turn.ending) continue;
    holdBackWrites(change, turn);
    if (turn === reader) continue;
    aside ??= quoteMessage(
      { ...message, text: clip(message.text, ASIDE_CHARACTERS) },
      change.settings.timeZone,
    );
    turn.asides.push(aside);
    // A correction is most likely among the first or the latest.
    if (turn.asides.length > MOST_ASIDES) turn.asides.splice(MOST_ASIDES / 2, 1);
  }
}

/** A task that fires in a DM has no thread of its own, so a message there need not be about it. */
function correctableTurns(change: Change, { person }: ResolvedMessage): Turn[] {
  return turnsOf(change, person).filter(({ unattended, place }) => !(unattended && place.direct));
}

/** A write still goes ahead if others approved it, or if the requester has approved it and it is next. */
function holdBackWrites(change: Change, turn: Turn): void {
  const next = frontCalls(turn);
  for (const call of turn.calls) {
    const isUnasked = call.state === "ready" || (call.state === "in_review" && call.askedAgain === undefined);
    if (call.effect !== "write" || !isUnasked || call.unknownAttempts.length > 0) continue;
    const isApproved = call.approvers.some(({ id }) => id !== turn.requester.id || next.includes(call));
    if (!isApproved) settleCall(change, turn, call, "skipped", NEW_MESSAGE_FIRST);
  }
  if (turn.plan) reconsiderSteps(turn.plan);
}

/** Withdraws the sender's cards that only they had to approve. */
export function withdrawCards(change: Change, message: ResolvedMessage): void {
  const footer = `Withdrawn: ${mention(message.person)} sent a new message instead.`;
  for (const card of openCards(correctableTurns(change, message))) {
    const { turn, call, interaction } = card;
    if (interaction.kind === "approval" && isRequestersAlone(policiesOf(change, card), turn.requester.id)) {
      recordVote(change, call, message.person, "withdraw");
      dropCall(change, turn, call, "withdrawn", footer, WITHDRAWN);
    }
  }
}

export function readAsides(turn: Turn): void {
  if (turn.asides.length === 0) return;
  turn.messages.push({ role: "user", text: quoteAsides(turn.asides.splice(0)), origin: "aside" });
}

/** What was deleted, or a content filter has refused, is kept neither in memory nor as the copies that other requests hold. */
export function forgetWords({ conversation }: Change, turn: Turn): void {
  turn.forgot = true;
  const isCopy = (aside: string): boolean =>
    turn.messages.some(({ text }) => text.startsWith(aside.slice(0, ASIDE_CHARACTERS)));
  for (const other of conversation.turns) other.asides = other.asides.filter((aside) => !isCopy(aside));
}
