import { type Change, conversationIdOf, type DomainEvent, shardJournal } from "../../agent/index.js";
import type { Address } from "../../ports/events.js";
import { ALL_SHARDS, type JournalChange, type JournalEntry, type Store, shardOf } from "../../ports/store.js";
import { clip, oneLine } from "../../util/text.js";
import { type Names, namesAt, placeOf, readerAt } from "../places.js";
import { WEB } from "../platform.js";
import { isFor, visibleTo } from "./audience.js";
import { readOpenCards, readTranscript } from "./read.js";

// The list of web conversations.

const TITLE_LENGTH = 100;

/** Its id is the conversation's. It holds no words, so there is nothing in it to hide or to forget. */
interface Listing extends JournalEntry, Names {
  at: number;
}

const listJournal = (shard: number): string => shardJournal(shard, "web-conversations");

/** Moves a conversation to the top when something is said there for all to read. */
export function listingChanges({ events, now }: Change, expiresAt: number): JournalChange[] {
  const listings = new Map<string, Listing>();
  for (const address of events.map(whereSaid)) {
    if (address?.platform !== WEB || readerAt(address)) continue;
    const names = namesAt(address);
    const id = conversationIdOf(placeOf(names));
    listings.set(id, { id, expiresAt, at: now, ...names });
  }
  return [...listings].flatMap(([id, entry]): JournalChange[] => [
    { type: "remove", journal: listJournal(shardOf(id)), ids: [id] },
    { type: "append", journal: listJournal(shardOf(id)), entry },
  ]);
}

function whereSaid(event: DomainEvent): Address | undefined {
  if (event.type === "input") return event.input.type === "message" ? event.input.address : undefined;
  if (event.type !== "outgoing") return undefined;
  const { to, version, onlyFor } = event.message;
  return version === 0 && !onlyFor ? to : undefined;
}

export interface ListQuery {
  /** Part of a conversation's or a channel's name, in lower case. */
  name: string;
  offset: number;
  limit: number;
  reader: string | undefined;
}

export interface ConversationList {
  conversations: (Names & { at: string; title?: string; waiting: number })[];
  total: number;
}

/** Latest first. Only the transcripts of the page that is asked for are read. */
export async function listConversations(
  store: Store,
  { name, offset, limit, reader }: ListQuery,
): Promise<ConversationList> {
  const shards = await Promise.all(ALL_SHARDS.map((shard) => store.readJournal(listJournal(shard))));
  const found = (shards.flat() as Listing[])
    .filter(({ conversation, channel }) => conversation.includes(name) || channel?.includes(name))
    .sort((a, b) => b.at - a.at);
  const page = found.slice(offset, offset + limit).map(async ({ id, conversation, channel, at }) => {
    const [transcript, cards] = await Promise.all([
      readTranscript(store, placeOf({ conversation, channel })),
      readOpenCards(store, id),
    ]);
    const [first] = visibleTo(transcript, reader).flatMap((entry) =>
      entry.type === "request" && entry.kind === "message" && entry.text ? entry.text : [],
    );
    return {
      conversation,
      channel,
      at: new Date(at).toISOString(),
      title: first && clip(oneLine(first), TITLE_LENGTH),
      waiting: cards.filter((card) => isFor(card, reader)).length,
    };
  });
  return { conversations: await Promise.all(page), total: found.length };
}
