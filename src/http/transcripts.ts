import { turnIdOf } from "../agent/ids.js";
import { DEDUPLICATION_MS, type Store } from "../agent/ports/store.js";
import { type Entry, transcriptJournal } from "../agent/records/entries.js";

export type CardEntry = Extract<Entry, { type: "question" | "approval" }>;

export async function readTranscript(store: Store, conversationId: string): Promise<Entry[]> {
  return (await store.readJournal(transcriptJournal(conversationId))) as Entry[];
}

/** All of them, if the one with this id is no longer kept. */
export function entriesAfter(entries: Entry[], id: string | undefined): Entry[] {
  return entries.slice(entries.findIndex((entry) => entry.id === id) + 1);
}

export function openCardsIn(entries: Entry[]): CardEntry[] {
  const cards = entries.filter((entry) => entry.type === "question" || entry.type === "approval");
  return [...new Map(cards.map((card) => [card.interaction, card])).values()].filter(({ open }) => open);
}

/** What became of a request, once its turn has ended or nothing runs any more. Later entries never change it. */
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

  const turns = entries.flatMap((entry) => ("turn" in entry ? entry.turn : []));
  const joined = entries.find((entry) => entry.type === "joined" && entry.request === requestId);
  const ownTurn = turns.includes(requestId)
    ? requestId
    : ((joined?.type === "joined" ? joined.turn : undefined) ?? turnIdOf(request.interaction ?? ""));
  // A cancel, or a typed answer or vote, names no turn: it is for the first that it changes.
  const turn = ownTurn || (idle === -1 ? undefined : turns[0]);

  const end = entries.findIndex(
    (entry) => (entry.type === "completed" || entry.type === "failed") && entry.turn === turn,
  );
  if (end !== -1) return { outcome: entries[end], entries: entries.slice(0, end + 1) };
  if (idle === -1) return undefined;
  return { outcome: openCardsIn(transcript.slice(0, idle)).find((card) => card.turn === turn), entries };
}

/** As callers see it. */
export function showEntry({ expiresAt: _keptUntil, ...entry }: Entry): object {
  const at = new Date(entry.at).toISOString();
  if (!("closesAt" in entry)) return { ...entry, at };
  const { closesAt, ...card } = entry;
  return { ...card, at, expiresAt: new Date(closesAt).toISOString() };
}
