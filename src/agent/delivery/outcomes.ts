import { code, duration } from "../../util/wording.js";
import { publicAddressBehind } from "../accounts/share.js";
import { cardUnder } from "../approvals/open-cards.js";
import { markShown } from "../approvals/typed-votes.js";
import { dropCall } from "../calls/calls.js";
import { LIMITS } from "../limits.js";
import type { Change } from "../runtime/change.js";
import { noteDelivered, noteUndelivered } from "../schedules/transitions.js";
import { isPrivate, replyKey, type Turn } from "../turn/state.js";
import { announceHeldCard } from "../turn/waits.js";
import { discard, findInOutbox, notice, send, tell } from "./outbox.js";
import type { DeliveryOutcome, OutboxMessage } from "./state.js";

const NO_PRIVATE_WAY = "I couldn't write to you privately. Allow direct messages from me, then ask again.";
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;

export function openDraft(change: Change, turn: Turn): void {
  if (turn.calls.length > 0 || isPrivate(turn) || findInOutbox(change, replyKey(turn))) return;
  send(change, replyKey(turn), turn.address, undefined, { status: "draft", previewed: true });
}

export function takeDelivery(change: Change, outcome: DeliveryOutcome): void {
  const message = findInOutbox(change, outcome.key);
  if (!message) return;
  switch (outcome.type) {
    case "part_posted":
      message.ids[outcome.index] = outcome.id;
      message.lastPostedAt = change.now;
      message.unsure = false;
      break;
    case "post_unsure":
      message.unsure = true;
      break;
    case "delivered":
      markDelivered(change, message, outcome.version, outcome.ids);
      markShown(change, outcome);
      noteDelivered(change, message.key);
      break;
    case "delivery_delayed":
      if (outcome.version === message.version) message.finishedParts = outcome.finishedParts;
      delay(change, message, outcome.retryAfterMs);
      if (outcome.unreplicated) announceHeldCard(change, message);
      break;
    case "delivery_failed":
      abandon(change, message, outcome.reason);
      break;
  }
}

function markDelivered(change: Change, message: OutboxMessage, version: number, ids: string[]): void {
  message.status = message.version === version ? "sent" : "changed";
  message.ids = ids;
  message.unsure = false;
  message.failures = 0;
  message.failingSince = undefined;
  message.retryAt = undefined;
  if (message.status === "sent" && !message.keep) discard(change, message);
}

/** Without `retryAfterMs` the platform did not say what became of the attempt. */
function delay(change: Change, message: OutboxMessage, retryAfterMs: number | undefined): void {
  message.failingSince ??= change.now;
  if (change.now - message.failingSince > LIMITS.deliveryMs) {
    abandon(change, message, `It could not be posted for ${duration(LIMITS.deliveryMs)}.`);
    return;
  }
  message.unsure ||= retryAfterMs === undefined;
  message.retryAt =
    change.now + (retryAfterMs ?? Math.min(FIRST_RETRY_MS * 2 ** message.failures, LONGEST_RETRY_MS));
  message.failures += 1;
  change.events.push({ type: "trouble", code: "delivery_delayed", message });
}

export function abandon(change: Change, message: OutboxMessage, reason?: string): void {
  discard(change, message);
  change.log.push({ message: "message abandoned", fields: { code: "undeliverable" } });
  change.events.push({ type: "trouble", code: "delivery_failed", message, reason });
  noteUndelivered(change, message.key);
  const card = cardUnder(change.conversation.turns, message.key);
  const plan = change.conversation.turns.find((turn) => turn.plan?.key === message.key)?.plan;
  const home = publicAddressBehind(change.conversation, message);
  if (home) send(change, `${message.key}p`, home, notice(NO_PRIVATE_WAY));
  if (plan) {
    plan.undeliverable = true;
  } else if (card) {
    const where = card.interaction.routed
      ? " in the approvers' channel. An admin should check that I can post there"
      : "";
    tell(change, card.turn, `I couldn't post the card for ${code(card.call.tool)}${where}.`);
    dropCall(change, card.turn, card.call, "withdrawn", "", "its card could not be posted.");
  } else if (message.content?.kind === "text" || message.content?.kind === "file") {
    // If the platform refused only this text, the requester can at least be told.
    send(
      change,
      `${message.key}n`,
      message.to,
      notice("I tried to post something here, but it was refused. My log says why."),
    );
  }
}
