import type { MessageEvent } from "../../ports/events.js";
import { isApproversChannel } from "../access/rules.js";
import { voteIn } from "../commands/parse.js";
import { controlId, conversationIdOf } from "../ids.js";
import type { Conversation } from "../runtime/conversation.js";
import type { ReceivedEvent, ResolvedMessage } from "../runtime/events.js";
import { loadConversation } from "../runtime/format.js";
import type { Services } from "../runtime/services.js";
import { cardUnder, openCards } from "./open-cards.js";
import { AMBIGUOUS_VOTE } from "./typed-votes.js";
import { findWaitingCards, type WaitingCard } from "./waiting-cards.js";

/**
 * A card in an approvers' channel belongs to the conversation that asked, so a vote typed beside it
 * is sent there as a click. The word counts at the top of the channel and in answer to the card, and
 * only if it can mean nothing else. This follows the inbox, so that a repeated event, which might
 * find another card waiting, has already been dropped.
 */
export async function routeVote(
  message: MessageEvent & ReceivedEvent,
  conversation: Conversation,
  services: Services,
): Promise<Pick<ResolvedMessage, "forwarded" | "refusal"> | undefined> {
  const { key, at, receivedAt, person, address } = message;
  const action = voteIn(message.text);
  if (
    !action ||
    !message.addressed ||
    message.scheduled ||
    person.app ||
    message.via !== undefined ||
    message.edited
  )
    return undefined;
  if (message.place.direct && openCards(conversation.turns).length > 0) {
    // The private card of a request made in a channel sits in this DM too.
    const isVisitor = (card: WaitingCard): boolean =>
      card.address.channel === address.channel && card.conversationId !== conversationIdOf(message.place);
    if ((await findWaitingCards(services.store, isVisitor, 1)).length > 0) return { refusal: AMBIGUOUS_VOTE };
  }
  if (!isApproversChannel(services.settings, address) || openCards(conversation.turns).length > 0)
    return undefined;

  const isHere = (card: WaitingCard): boolean => card.routed && card.address.channel === address.channel;
  const [card, ...others] = await findWaitingCards(services.store, isHere, 2);
  if (others.length > 0) return { refusal: AMBIGUOUS_VOTE };
  if (!card || (message.hasEarlier && !(await isUnder(card, message, services)))) return undefined;

  const { conversationId } = card;
  await services.post(conversationId, `vote:${key}`, {
    type: "click",
    typed: true,
    key,
    at,
    receivedAt,
    person,
    address,
    controlId: controlId({ conversationId, interactionId: card.id, action }),
  });
  return { forwarded: true };
}

async function isUnder(
  card: WaitingCard,
  { place, person, repliesTo }: MessageEvent,
  { store, adapters }: Pick<Services, "store" | "adapters">,
): Promise<boolean> {
  const { outbox, turns } = (await loadConversation(store, card.conversationId)).conversation;
  const messageId = outbox.find(({ key }) => cardUnder(turns, key)?.interaction.id === card.id)?.ids.at(-1);
  if (!messageId) return false;
  if (repliesTo) return repliesTo === messageId;
  const { workspace } = adapters.get(place.platform) ?? {};
  const under = await workspace?.threadUnder({ ...place, thread: undefined }, person, messageId);
  return under !== undefined && under.place.thread === place.thread;
}
