import type { Card } from "../../ports/content.js";
import type { Address } from "../../ports/events.js";
import { mention } from "../../util/wording.js";
import { cardUnder } from "../approvals/open-cards.js";
import { findInOutbox, newKey, revise, send, whisper } from "../delivery/outbox.js";
import type { OutboxMessage } from "../delivery/state.js";
import { controlId } from "../ids.js";
import { LIMITS } from "../limits.js";
import { recordShared } from "../memory/record.js";
import type { Change } from "../runtime/change.js";
import type { Conversation } from "../runtime/conversation.js";
import type { ResolvedClick } from "../runtime/events.js";
import { type Turn, threadOf } from "../turn/state.js";
import type { ShareOffer } from "./state.js";

/** Sends a private turn's answer, with Share. */
export function offerShare(change: Change, turn: Turn, markdown: string): void {
  const { conversation, conversationId, now } = change;
  const { id: turnId, requester, place, text, unattended, exposure } = turn;
  const id = newKey(turn);
  const publicAddress = threadOf(turn);
  const where = place.channelName === undefined ? "its thread" : `its thread in <#${publicAddress.channel}>`;
  const card: Card = {
    kind: "question",
    markdown,
    footer: `Only you can see this. Share posts it in ${where}, where I can then remember it.`,
    notify: [],
    choices: [],
    controls: [{ id: controlId({ conversationId, interactionId: id, action: "share" }), label: "Share" }],
  };
  send(change, id, turn.address, card, { keep: true });
  const asked = { id: turnId, requester, place, text, unattended, exposure };
  conversation.shareOffers = [
    ...(conversation.shareOffers ?? []),
    { id, turn: asked, publicAddress, expiresAt: now + LIMITS.shareMs },
  ];
  const own = conversation.shareOffers.filter((offer) => offer.turn.requester.id === requester.id);
  const isCrowded = conversation.shareOffers.length > LIMITS.shareOffers;
  const [oldest] = own.length > LIMITS.shareOffersEach ? own : isCrowded ? conversation.shareOffers : [];
  if (oldest)
    endOffer(change, oldest, "Only you can see this. Share is kept only for the latest answers there.");
}

export function takeShare(change: Change, click: ResolvedClick, id: string): void {
  const offer = change.conversation.shareOffers?.find((each) => each.id === id);
  const markdown = findInOutbox(change, id)?.content?.markdown;
  if (!offer || markdown === undefined) {
    whisper(change, click, "That has been shared, or the time for it has passed.", "interaction_closed");
  } else if (
    click.person.id !== offer.turn.requester.id ||
    click.address.platform !== offer.publicAddress.platform
  ) {
    whisper(change, click, "Only the person whose answer that is can share it.", "not_an_approver");
  } else {
    send(change, `${id}s`, offer.publicAddress, {
      kind: "text",
      markdown: `Shared by ${mention(click.person)}:\n\n${markdown}`,
    });
    recordShared(change, offer.turn, markdown);
    endOffer(change, offer, "Shared.");
  }
}

export function expireShares(change: Change): void {
  for (const offer of change.conversation.shareOffers ?? []) {
    if (offer.expiresAt <= change.now) endOffer(change, offer, "Only you can see this.");
  }
}

/** Where to say that this private answer or card could not be delivered, if it is one. */
export function publicAddressBehind(
  { shareOffers = [], turns }: Conversation,
  { key, publicAddress }: OutboxMessage,
): Address | undefined {
  if (publicAddress) return publicAddress;
  const card = cardUnder(turns, key);
  return card?.interaction.isPrivate
    ? threadOf(card.turn)
    : shareOffers.find(({ id }) => id === key)?.publicAddress;
}

function endOffer(change: Change, offer: ShareOffer, footer: string): void {
  change.conversation.shareOffers = change.conversation.shareOffers?.filter((other) => other !== offer);
  const { content } = findInOutbox(change, offer.id) ?? {};
  if (content?.kind === "question") revise(change, offer.id, { ...content, footer, controls: [] });
}
