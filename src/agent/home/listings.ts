import { isDeepStrictEqual } from "node:util";
import type { Place } from "../../ports/events.js";
import { ALL_SHARDS, type JournalChange, type JournalEntry, type Store, shardOf } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { openCards } from "../approvals/open-cards.js";
import { shardJournal } from "../ids.js";
import type { Change } from "../runtime/change.js";
import type { Conversation } from "../runtime/conversation.js";

/** Says only where to look: the conversation has the truth. It is written when a request waits or a schedule changes. */
interface Listing extends JournalEntry {
  conversationId: string;
  owner: string;
}

const journalOf = (shard: number): string => shardJournal(shard, "owners");
const ownerKey = (place: Pick<Place, "platform">, personId: string): string =>
  `${place.platform}:${personId}`;

export function listingChanges(
  before: Conversation,
  { conversation, conversationId }: Change,
): JournalChange[] {
  const journal = journalOf(shardOf(conversationId));
  const [old, current] = [listingsOf(conversationId, before), listingsOf(conversationId, conversation)];
  const notIn = (others: Listing[]) => (listing: Listing) =>
    !others.some((other) => isDeepStrictEqual(other, listing));
  const ids = old.filter(notIn(current)).map(({ id }) => id);
  return [
    ...(ids.length > 0 ? [{ type: "remove" as const, journal, ids }] : []),
    ...current.filter(notIn(old)).map((entry) => ({ type: "append" as const, journal, entry })),
  ];
}

/** Those in which this person has a waiting request or a schedule. */
export async function conversationsOf(
  store: Pick<Store, "readJournal">,
  place: Place,
  personId: string,
): Promise<string[]> {
  const listings = await Promise.all(ALL_SHARDS.map((shard) => store.readJournal(journalOf(shard))));
  return (listings.flat() as Listing[])
    .filter(({ owner }) => owner === ownerKey(place, personId))
    .map(({ conversationId }) => conversationId);
}

function listingsOf(conversationId: string, { turns, schedules }: Conversation): Listing[] {
  const dues = [
    ...openCards(turns)
      .filter(({ turn }) => !turn.requester.app)
      .map(({ turn, interaction }) => ({
        owner: ownerKey(turn.place, turn.requester.id),
        at: interaction.expiresAt,
      })),
    ...schedules.map(({ place, creator, nextAt }) => ({ owner: ownerKey(place, creator.id), at: nextAt })),
  ];
  const latest = new Map(dues.sort((a, b) => a.at - b.at).map(({ owner, at }) => [owner, at]));
  return [...latest].map(([owner, at]) => ({
    id: `${conversationId}:${owner}`,
    expiresAt: at + DAY_MS,
    conversationId,
    owner,
  }));
}
