import { literal } from "../../util/wording.js";
import { titleOf } from "../approvals/approval-card.js";
import { closeCard } from "../approvals/interactions.js";
import { replaceEarlier } from "../intents/corrections.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import type { Call } from "./state.js";

/** Has a call's claims taken and, if it will need a card, all that the card shows looked up. */
export function sendToReview(change: Change, turn: Turn, call: Call): void {
  call.title = titleOf(change, call);
  call.state = "in_review";
  call.round += 1;
  replaceEarlier(change, turn, call);
}

/** Ends a card's version, and with it its votes. The next is posted once the call has been reviewed afresh. */
export function askAgain(change: Change, turn: Turn, call: Call, reason: string): void {
  closeCard(change, turn, call, `Not run: ${literal(reason)} since, so I've asked again.`);
  beginVersion(change, turn, call, reason);
}

export function beginVersion(change: Change, turn: Turn, call: Call, reason: string): void {
  call.version = (call.version ?? 1) + 1;
  call.askedAgain = reason;
  call.approvers = [];
  sendToReview(change, turn, call);
}
