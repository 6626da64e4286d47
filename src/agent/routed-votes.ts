import { voteIn } from "./commands/parse.js";
import { controlId, conversationIdOf } from "./ids.js";
import type { Adapter } from "./ports/adapter.js";
import type { ClickEvent, MessageEvent } from "./ports/events.js";
import type { Store } from "./ports/store.js";
import { type Conversation, openCards } from "./state.js";
import { findWaitingCards } from "./waiting-cards.js";

/**
 * A card in an approvers' channel belongs to the conversation that asked, so a vote typed beside it
 * is sent there as a click. The word counts at the top of the channel and under the card itself, and
 * only if it can mean nothing else.
 */
export async function asRoutedVote(
  message: MessageEvent,
  adapter: Adapter,
  store: Store,
): Promise<ClickEvent | undefined> {
  const { key, at, person, place, address } = message;
  const action = voteIn(message.text);
  if (!action || !message.addressed) return undefined;
  const [[card, ...others], { state }] = await Promise.all([
    findWaitingCards(store, (waiting) => waiting.routed && waiting.address.channel === address.channel, 2),
    store.load(conversationIdOf(place)),
  ]);
  if (!card || others.length > 0 || openCards((state as Conversation | undefined)?.turns ?? []).length > 0) {
    return undefined;
  }

  if (message.hasEarlier) {
    const { outbox = [] } = ((await store.load(card.conversationId)).state ?? {}) as Partial<Conversation>;
    const messageId = outbox.find((letter) => letter.key === card.id)?.ids.at(-1);
    const under =
      messageId && (await adapter.workspace?.threadUnder({ ...place, thread: undefined }, person, messageId));
    if (!under || under.place.thread !== place.thread) return undefined;
  }
  const target = { conversationId: card.conversationId, interactionId: card.id, action };
  return { type: "click", typed: true, key, at, person, address, controlId: controlId(target) };
}
