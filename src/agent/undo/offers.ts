import type { LinkedCall } from "../../ports/settings.js";
import { clockTime, literal, mention } from "../../util/wording.js";
import { titleOf } from "../approvals/approval-card.js";
import { briefOf } from "../approvals/arguments.js";
import { closedCard } from "../approvals/cards.js";
import { newCardId, showClosed } from "../approvals/interactions.js";
import type { Interaction } from "../approvals/state.js";
import type { Call } from "../calls/state.js";
import { newKey, notice, send } from "../delivery/outbox.js";
import { controlId } from "../ids.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import { isPrivate, type Turn } from "../turn/state.js";
import type { UndoOffer } from "./state.js";

/** For a write that has just succeeded. One that needed no card gets one now, to hold the button. */
export function offerUndo(
  change: Change,
  turn: Turn,
  call: Call,
  { withinMs, ...undo }: LinkedCall & { withinMs: number },
): void {
  const { conversation, now } = change;
  const { id, requester, place, address, undoes, account } = turn;
  const { interaction, footer } = call.approved ?? postReceipt(change, turn, call);
  call.approved = undefined;
  const offer: UndoOffer = {
    turn: { id, requester, place, address, undoes, account },
    call: { ...call, votes: undefined, given: undefined },
    interaction,
    footer: `${footer} Done.`,
    undo,
    expiresAt: now + withinMs,
  };
  conversation.undoOffers = [...(conversation.undoOffers ?? []), offer];
  showOffer(change, offer);
  const [oldest, ...rest] = conversation.undoOffers.filter(({ turnId }) => !turnId);
  if (oldest && rest.length >= LIMITS.undoOffers)
    endOffer(change, oldest, `Undo is kept for only the latest ${LIMITS.undoOffers} calls here.`);
}

export function expireOffers(change: Change): void {
  for (const offer of change.conversation.undoOffers ?? []) {
    if (!offer.turnId && offer.expiresAt <= change.now) endOffer(change, offer, "");
  }
}

/** For a turn that Undo began, as it ends. Unless its write may have run, the offer stands again. */
export function finishUndo(change: Change, turn: Turn): void {
  const offer = change.conversation.undoOffers?.find(({ turnId }) => turnId === turn.id);
  if (!offer) return;
  offer.turnId = undefined;
  if (!turn.undoes?.outcome) {
    if (offer.expiresAt > change.now) showOffer(change, offer);
    else endOffer(change, offer, "");
    return;
  }
  const verdict = turn.undoes.outcome === "unknown" ? "May have been undone" : "Undone";
  endOffer(change, offer, `${verdict} at ${mention(turn.requester)}'s request.`);
  if (!offer.interaction.routed) return;
  const news = `${verdict} at ${literal(turn.requester.name)}'s request: ${literal(briefOf(offer.call))}.`;
  send(change, newKey(turn), offer.turn.address, notice(news));
}

function showOffer(change: Change, offer: UndoOffer): void {
  const id = controlId({
    conversationId: change.conversationId,
    interactionId: offer.interaction.id,
    action: "undo",
  });
  const footer = `${offer.footer} It can be undone until ${clockTime(offer.expiresAt, change.settings.timeZone)}.`;
  showClosed(change, offer, footer, { keep: true, controls: [{ id, label: "Undo" }] });
}

function endOffer(change: Change, offer: UndoOffer, remark: string): void {
  change.conversation.undoOffers = change.conversation.undoOffers?.filter((other) => other !== offer);
  showClosed(change, offer, `${offer.footer} ${remark}`.trim());
}

function postReceipt(change: Change, turn: Turn, call: Call): { interaction: Interaction; footer: string } {
  const { now } = change;
  const { address } = turn;
  call.title ??= titleOf(change, call);
  const id = newCardId(turn, call, "approval");
  const interaction: Interaction = {
    id,
    kind: "approval",
    address,
    routed: false,
    isPrivate: isPrivate(turn),
    openedAt: now,
    expiresAt: now,
    votes: [],
  };
  const footer = call.grant ? `Allowed by grant ${call.grant.id}.` : "It needed no approval.";
  send(change, id, address, closedCard(change, { turn, call, interaction }, footer), { keep: true });
  return { interaction, footer };
}
