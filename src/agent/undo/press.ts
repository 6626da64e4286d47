import { mention } from "../../util/wording.js";
import { isAdmin } from "../access/rules.js";
import { briefOf } from "../approvals/arguments.js";
import { isParty } from "../approvals/call-policy.js";
import { showClosed } from "../approvals/interactions.js";
import { whisper } from "../delivery/outbox.js";
import { idForEvent } from "../ids.js";
import { nameAndId, quote } from "../memory/quote.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedClick } from "../runtime/events.js";
import { isFull, TOO_MANY_TURNS } from "../turn/requests.js";
import { isPrivate } from "../turn/state.js";
import { openTurn } from "../turn/turns.js";

/** Undo begins a request of the presser's own, as if they had typed `run`, and so meets the undo's own policy. */
export function takeUndo(change: Change, click: ResolvedClick, interactionId: string): void {
  const { person } = click;
  const offer = change.conversation.undoOffers?.find(({ interaction }) => interaction.id === interactionId);
  if (!offer || offer.turnId) {
    const why = offer
      ? "Someone has already asked to undo that."
      : "That has been undone, or the time for it has passed.";
    whisper(change, click, why, "interaction_closed");
    return;
  }
  const { turn, call, interaction } = offer;
  // Its arguments may come from the result of the requester's own account.
  const mayUndo = turn.account
    ? person.id === turn.requester.id
    : isParty(change, offer, person) || isAdmin(change.settings, person);
  if (!mayUndo || click.address.platform !== interaction.address.platform) {
    whisper(
      change,
      click,
      `Only its requester${turn.account ? "" : ", its approvers or an admin"} can undo that.`,
      "not_an_approver",
    );
    return;
  }
  if (isFull(change)) {
    whisper(change, click, TOO_MANY_TURNS, "too_many_turns");
    return;
  }
  const id = idForEvent(change.conversationId, click.key);
  const brief = briefOf(call);
  const quoted = quote("note", `${nameAndId(person)} pressed Undo on: ${brief}`);
  const request = {
    id,
    requester: person,
    place: turn.place,
    address: interaction.address,
    text: `Undo ${brief}`,
    quoted,
    fileIds: [],
  };
  const undoing = openTurn(change, request, { name: "run", ...offer.undo });
  undoing.undoes = {
    callId: call.id,
    brief,
    routed: interaction.routed,
  };
  if (isPrivate(turn) || (turn.account && interaction.routed)) {
    Object.assign(undoing, { account: turn.account, address: turn.address });
    undoing.undoes.routed = false;
  }
  offer.turnId = id;
  showClosed(change, offer, `${offer.footer} ${mention(person)} has asked to undo it.`, { keep: true });
}
