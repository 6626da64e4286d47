import { openCards } from "../approvals/open-cards.js";
import { keyOf } from "../approvals/state.js";
import { revise } from "../delivery/outbox.js";
import { historyJournal, idForEvent } from "../ids.js";
import type { Change } from "../runtime/change.js";
import type { Retracted } from "../runtime/inputs.js";
import { forgetWords } from "./corrections.js";
import type { Turn } from "./state.js";
import { haltTurn } from "./turns.js";

const PART_DELETED = "A message of this request was deleted, so I've cancelled it.";

export function takeDeletion(change: Change, { messageKey }: Retracted): void {
  const id = messageKey && idForEvent(change.conversationId, messageKey);
  if (!id) change.conversation.isDeleted = true;
  else if (change.conversation.overheard?.includes(id)) {
    change.journals.push({ type: "remove", journal: historyJournal(change.conversationId), ids: [id] });
  }
  for (const turn of [...change.conversation.turns]) {
    turn.unread = turn.unread.filter((request) => id && request.id !== id);
    if (!turn.ending && (!id || turn.id === id || turn.joinedIds?.includes(id))) cancel(change, turn);
  }
}

/** A post under a deleted message may land at the top of the channel, so only a write is still reported. */
function cancel(change: Change, turn: Turn): void {
  const cardKeys = openCards([turn]).map(({ interaction }) => keyOf(interaction));
  const unposted = change.conversation.outbox.filter(
    ({ key, status }) => status === "unsent" && (key.startsWith(turn.id) || cardKeys.includes(key)),
  );
  const ending = { state: "cancelled", code: "deleted", notice: turn.joinedIds && PART_DELETED } as const;
  forgetWords(change, turn);
  haltTurn(change, turn, ending, "Cancelled: the request was deleted.");
  for (const { key } of unposted) revise(change, key, undefined);
}
