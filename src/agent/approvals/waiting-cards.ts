import type { Address, Person } from "../../ports/events.js";
import { DEFAULT_POLICY, type Policy } from "../../ports/settings.js";
import type { JournalEntry, Store } from "../../ports/store.js";
import type { World } from "../runtime/change.js";
import type { Conversation } from "../runtime/conversation.js";
import type { Asker } from "../turn/state.js";
import { briefOf } from "./arguments.js";
import { policiesOf } from "./call-policy.js";
import { openCards } from "./open-cards.js";
import { mayDecide } from "./policy.js";

/** An entry in the index of cards that wait for a decision. Its arguments stay on the card, but for `brief`. */
export interface WaitingCard extends JournalEntry {
  conversationId: string;
  tool: string;
  /** Its title, or the start of its arguments, with secrets masked. */
  brief?: string;
  reasons?: string[];
  /** It asks whether a write ran. Absent if not, and in what release 0.1 stored. */
  outcomeUnknown?: boolean;
  requesterId: string;
  /** Absent in what release 0.1 stored. */
  requester?: Pick<Person, "id" | "name" | "app">;
  address: Address;
  /** It sits in the requester's DM, where nobody else can reach it. */
  inDm: boolean;
  routed: boolean;
  openedAt: number;
  policy: Policy;
  /** More that must be met, if the settings have changed under it. */
  laterPolicies?: Policy[];
  voterIds: string[];
}

export function waitingCardsOf(conversation: Conversation, world: World): WaitingCard[] {
  return openCards(conversation.turns)
    .filter(({ interaction }) => interaction.kind !== "question")
    .map(({ turn, call, interaction }) => ({
      id: interaction.id,
      expiresAt: interaction.expiresAt,
      conversationId: world.conversationId,
      tool: call.tool,
      // The index is not encrypted.
      brief: conversation.isSealed ? call.tool : briefOf(call),
      reasons: call.reasons,
      outcomeUnknown: interaction.kind === "unknown" || undefined,
      requesterId: turn.requester.id,
      requester: { id: turn.requester.id, name: turn.requester.name, app: turn.requester.app },
      address: interaction.address,
      inDm: !!interaction.isPrivate || (turn.place.direct && !interaction.routed),
      routed: interaction.routed,
      openedAt: interaction.openedAt,
      ...firstAndLater(policiesOf(world, { turn, call, interaction })),
      voterIds: interaction.votes.map(({ id }) => id),
    }));
}

export async function findWaitingCards(
  store: Pick<Store, "waitingCards">,
  test: (card: WaitingCard) => boolean,
  limit: number,
): Promise<WaitingCard[]> {
  const found: WaitingCard[] = [];
  for await (const card of store.waitingCards() as AsyncIterable<WaitingCard>) {
    if (test(card) && found.push(card) >= limit) break;
  }
  return found;
}

export const MOST_COUNTED = 1000;

/** A card that names no approvers is for those who can see it: in this channel, unless the caller checks that `anywhere`. */
export function cardsWaitingFor(
  store: Pick<Store, "waitingCards">,
  { place, requester }: Asker,
  { anywhere = false } = {},
): Promise<WaitingCard[]> {
  const waitsForThem = (card: WaitingCard): boolean => {
    const isOwn = card.requesterId === requester.id;
    const isInSight = anywhere || isOwn || card.address.channel === place.channel;
    return (
      card.address.platform === place.platform &&
      (!card.inDm || isOwn) &&
      !card.voterIds.includes(requester.id) &&
      [card.policy, ...(card.laterPolicies ?? [])].some(
        (policy) =>
          (policy.approvers.length > 0 || isInSight) && mayDecide(policy, card.requesterId, requester),
      )
    );
  };
  return findWaitingCards(store, waitsForThem, MOST_COUNTED);
}

function firstAndLater([policy = DEFAULT_POLICY, ...later]: Policy[]): Pick<
  WaitingCard,
  "policy" | "laterPolicies"
> {
  return later.length > 0 ? { policy, laterPolicies: later } : { policy };
}
