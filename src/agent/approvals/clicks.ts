import { mention } from "../../util/wording.js";
import { LOOK_UP_FAILED } from "../access/rules.js";
import { takeShare } from "../accounts/share.js";
import { whisper } from "../delivery/outbox.js";
import { type Action, parseControlId } from "../ids.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedClick } from "../runtime/events.js";
import { answerNeed } from "../suspension/answers.js";
import { refuseTurn } from "../turn/stop.js";
import { takeUndo } from "../undo/press.js";
import { optionsOf } from "./cards.js";
import { answer, decide } from "./decisions.js";
import { takeEdit } from "./edits.js";
import { findCard, type OpenCard, openCards, STALE_CARD } from "./open-cards.js";
import { takeTypedVote } from "./typed-votes.js";

export function takeClick(change: Change, click: ResolvedClick): void {
  const target = parseControlId(click.controlId);
  const card = findCard(change.conversation.turns, target?.interactionId);
  const { requestRefusal: refusal } = click;
  // A look-up that failed closes nothing. Access is checked again before the call.
  if (card && refusal && refusal !== LOOK_UP_FAILED) refuseTurn(change, card.turn, { refusal });
  else if (click.refusal) whisper(change, click, click.refusal);
  else if (target?.action === "undo") takeUndo(change, click, target.interactionId);
  else if (target?.action === "share") takeShare(change, click, target.interactionId);
  else if (!target || !card)
    whisper(change, click, whyClosed(change, target?.interactionId), "interaction_closed");
  else if (card.call.need) answerNeed(change, card, card.call.need, click, target.action);
  else if (card.interaction.kind === "question") pickAnswer(change, card, click, target.action);
  else if (target.action === "edit") takeEdit(change, card, click);
  else if (click.typed) {
    takeTypedVote(change, card, { ...click, denies: target.action === "deny" });
  } else decide(change, card, click, target.action, click.text);
}

function whyClosed({ conversation }: Change, id = ""): string {
  const isRenewed = openCards(conversation.turns).some(({ call }) => call.formerCards?.includes(id));
  return isRenewed
    ? "That card has changed, so your click did not count. It still waits: read its warning, then press again."
    : STALE_CARD;
}

function pickAnswer(change: Change, card: OpenCard, click: ResolvedClick, action: Action): void {
  const text = action === "other" ? click.text?.trim() : optionsOf(card.call)[Number(action.slice(1))];
  const { requester } = card.turn;
  if (click.person.id !== requester.id) whisper(change, click, `That question is for ${mention(requester)}.`);
  else if (!text) whisper(change, click, "That answer was empty, so the question is still open.");
  else answer(change, card, text, `The answer is: ${text}`);
}
