import type { DeliveryOutcome } from "../runtime/inputs.js";
import { LIMITS } from "../limits.js";
import { type Letter, openCards, replyKey, type Turn } from "../runtime/conversation.js";
import { code } from "../../util/wording.js";
import { dropCall } from "../calls/calls.js";
import type { Change } from "../runtime/change.js";
import { findLetter, notice, send, tell } from "./outbox.js";
import { noteHeard, noteUnheard } from "../schedules/transitions.js";
import { markShown } from "../approvals/typed-votes.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;

export function openDraft(change: Change, turn: Turn): void {
  if (turn.calls.length > 0 || findLetter(change, replyKey(turn))) return;
  send(change, replyKey(turn), turn.address, undefined, { status: "draft", previewed: true });
}

export function takeDelivery(change: Change, outcome: DeliveryOutcome): void {
  const letter = findLetter(change, outcome.key);
  if (!letter) return;
  switch (outcome.type) {
    case "part_posted":
      letter.ids[outcome.index] = outcome.id;
      letter.lastPostedAt = change.now;
      letter.unsure = false;
      break;
    case "post_unsure":
      letter.unsure = true;
      break;
    case "delivered":
      markDelivered(change, letter, outcome.version, outcome.ids);
      markShown(change, letter.key, outcome.postedAt);
      noteHeard(change, letter.key);
      break;
    case "delivery_delayed":
      if (outcome.version === letter.version) letter.finishedParts = outcome.finishedParts;
      delay(change, letter, outcome.retryAfterMs);
      break;
    case "delivery_failed":
      abandon(change, letter);
      break;
  }
}

function markDelivered(change: Change, letter: Letter, version: number, ids: string[]): void {
  letter.status = letter.version === version ? "sent" : "changed";
  letter.ids = ids;
  letter.unsure = false;
  letter.failures = 0;
  letter.failingSince = undefined;
  letter.retryAt = undefined;
  if (letter.status === "sent" && !letter.keep) discard(change, letter);
}

/** Without `retryAfterMs` the platform did not say what became of the attempt. */
function delay(change: Change, letter: Letter, retryAfterMs: number | undefined): void {
  letter.failingSince ??= change.now;
  if (change.now - letter.failingSince > LIMITS.deliveryMs) {
    abandon(change, letter);
    return;
  }
  letter.unsure ||= retryAfterMs === undefined;
  letter.retryAt =
    change.now + (retryAfterMs ?? Math.min(FIRST_RETRY_MS * 2 ** letter.failures, LONGEST_RETRY_MS));
  letter.failures += 1;
  change.happenings.push({ type: "trouble", code: "delivery_delayed" });
}

export function abandon(change: Change, letter: Letter): void {
  discard(change, letter);
  change.log.push({ message: "message abandoned", fields: { code: "undeliverable" } });
  change.happenings.push({ type: "trouble", code: "delivery_failed" });
  noteUnheard(change, letter.key);
  const card = openCards(change.conversation.turns).find(({ interaction }) => interaction.id === letter.key);
  const plan = change.conversation.turns.find((turn) => turn.plan?.key === letter.key)?.plan;
  if (plan) {
    plan.undeliverable = true;
  } else if (card) {
    const where = card.interaction.routed
      ? " in the approvers' channel. An admin should check that I can post there"
      : "";
    tell(change, card.turn, `I couldn't post the card for ${code(card.call.tool)}${where}.`);
    dropCall(change, card.turn, card.call, "withdrawn", "", "its card could not be posted.");
  } else if (letter.content?.kind === "text" || letter.content?.kind === "file") {
    // If the platform refused only this text, the requester can at least be told.
    send(
      change,
      `${letter.key}n`,
      letter.to,
      notice("I tried to post something here, but it was refused. My log says why."),
    );
  }
}

function discard({ conversation }: Change, letter: Letter): void {
  conversation.outbox = conversation.outbox.filter((other) => other !== letter);
}
