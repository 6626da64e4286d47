import { cardUnder } from "../approvals/open-cards.js";
import { newKey, notice, send } from "../delivery/outbox.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn, Wait } from "./state.js";

const NOTICES: Record<Wait, string> = {
  model: "The model is busy with other requests. Yours is in the queue, and I'll answer here.",
  tools:
    "Many tool calls are running (`limits.toolConcurrency`). Yours is in the queue, and I'll answer here.",
  replica:
    "My storage can't reach its replica, so writes and changes to cards wait until it can. " +
    "If it fails over first, I lose the latest clicks and messages: please repeat them. Say `stop` to cancel.",
};

/** Once for each request and cause. */
export function announceWait(change: Change, turn: Turn, { on }: { on: Wait }, onlyFor?: string): void {
  if (turn.announced?.includes(on)) return;
  turn.announced = [...(turn.announced ?? []), on];
  send(change, newKey(turn), turn.address, notice(NOTICES[on]), { onlyFor });
}

/** Privately, since any other message would queue behind the card. */
export function announceHeldCard(change: Change, { key, status }: OutboxMessage): void {
  const { turn } = cardUnder(change.conversation.turns, key) ?? {};
  if (turn && status === "unsent") announceWait(change, turn, { on: "replica" }, turn.requester.id);
}
