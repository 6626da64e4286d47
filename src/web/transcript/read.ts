import { conversationIdOf, factJournal, readFacts } from "../../agent/index.js";
import type { Place } from "../../ports/events.js";
import { DEDUPLICATION_MS, type Store } from "../../ports/store.js";
import {
  type CardEntry,
  type Entry,
  type OpenCardEntry,
  openCardsJournal,
  type Suggestion,
  transcriptJournal,
} from "./entries.js";

/** `forget all` cannot list every conversation of a channel, so its mark hides what it missed. */
export async function readTranscript(store: Store, place: Place): Promise<Entry[]> {
  const { isKept } = await readFacts(store, factJournal(place));
  return ((await store.readJournal(transcriptJournal(conversationIdOf(place)))) as Entry[]).filter(isKept);
}

export async function readOpenCards(store: Store, conversationId: string): Promise<CardEntry[]> {
  const entries = (await store.readJournal(openCardsJournal(conversationId))) as OpenCardEntry[];
  return entries.map(({ card }) => card);
}

/** All of them, if the one with this id is no longer kept. */
export function entriesAfter(entries: Entry[], id: string | undefined): Entry[] {
  return withoutOldProgress(entries.slice(entries.findIndex((entry) => entry.id === id) + 1));
}

/** Earlier versions stay in the store, since a reader may resume from one. */
function withoutOldProgress(entries: Entry[]): Entry[] {
  const latest = new Map(entries.flatMap((entry) => (entry.type === "progress" ? [[entry.key, entry]] : [])));
  return entries.filter((entry) => entry.type !== "progress" || latest.get(entry.key) === entry);
}

/** Each as it last stood, by its interaction. */
function cardsIn(entries: Entry[]): Map<string, CardEntry> {
  const cards = entries.filter((entry) => entry.type === "question" || entry.type === "approval");
  return new Map(cards.map((card) => [card.interaction, card]));
}

/** A turn may wait on several cards. The one that was pressed, or its new version, comes first. */
function awaitedCard(entries: Entry[], turn: string | undefined, pressed = ""): CardEntry | undefined {
  const cards = cardsIn(entries);
  const callOf = (card?: CardEntry): string | undefined =>
    card?.type === "approval" ? card.call : undefined;
  const call = callOf(cards.get(pressed));
  const open = [...cards.values()].filter((card) => card.open && card.turn === turn);
  return open.find((card) => call !== undefined && callOf(card) === call) ?? open[0];
}

/** What became of a request, once its turn has ended or needs a person, or nothing runs. Later entries never change it. */
export function resultOf(
  transcript: Entry[],
  requestId: string,
): { outcome?: Entry; entries: Entry[] } | undefined {
  const start = transcript.findLastIndex((entry) => entry.type === "request" && entry.request === requestId);
  const request = transcript[start];
  // With a key that has been forgotten, the same id is a new request.
  if (request?.type !== "request" || request.at < Date.now() - DEDUPLICATION_MS) return undefined;
  const idle = transcript.findIndex((entry, index) => index > start && entry.type === "idle");
  const entries = transcript.slice(start, idle === -1 ? undefined : idle + 1);

  const turns = entries.flatMap((entry) => ("turn" in entry ? (entry.turn ?? []) : []));
  const joined = entries.find((entry) => entry.type === "joined" && entry.request === requestId);
  const ownTurn = turns.includes(requestId)
    ? requestId
    : ((joined?.type === "joined" ? joined.turn : undefined) ?? request.turn);
  // A stop that must await a write, or a vote that must await its card, changes its turn only later.
  const turn = ownTurn || (idle === -1 ? undefined : turns[0]);

  const end = entries.findIndex(
    (entry) =>
      entry.type === "idle" ||
      ((entry.type === "completed" || entry.type === "failed" || entry.type === "waiting") &&
        entry.turn === turn),
  );
  const last = entries[end];
  if (!last) return undefined;
  const outcome =
    last.type === "completed" || last.type === "failed"
      ? last
      : (awaitedCard(transcript.slice(0, start + end), turn, request.interaction) ??
        // Its card is only for someone else.
        (last.type === "waiting" ? last : undefined));
  return { outcome, entries: withoutOldProgress(entries.slice(0, end + 1)) };
}

export type ShownEntry = ReturnType<typeof showEntry>;

/** The answer to a `GET` of a conversation. */
export interface ShownConversation {
  id: string;
  entries: ShownEntry[];
  waiting: ShownEntry[];
  suggestions?: Suggestion[];
}

/** As callers see it. */
export function showEntry({ expiresAt: _keptUntil, ...entry }: Entry) {
  const at = new Date(entry.at).toISOString();
  if (entry.type === "file") {
    const { stored: _handle, ...file } = entry;
    return { ...file, at };
  }
  if (!("closesAt" in entry)) return { ...entry, at };
  const { closesAt, ...card } = entry;
  return { ...card, at, expiresAt: new Date(closesAt).toISOString() };
}
