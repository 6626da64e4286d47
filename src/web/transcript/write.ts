import type { Change } from "../../agent/index.js";
import type { JournalChange } from "../../ports/store.js";
import {
  type Entry,
  type OpenCardEntry,
  openCardsJournal,
  transcriptEndJournal,
  transcriptJournal,
} from "./entries.js";
import { bodiesByConversation } from "./gather.js";
import { listingChanges } from "./list.js";

/** What this change adds to the transcripts of web conversations. `stamp` is unique to the commit. */
export function transcriptChanges(change: Change, stamp: string): JournalChange[] {
  const { now, settings } = change;
  const expiresAt = now + settings.retention.historyMs;
  const written = [...bodiesByConversation(change)].flatMap(([conversationId, bodies]): JournalChange[] => {
    const entries = bodies.map(
      (body, index): Entry => ({ id: `${stamp}-${index}`, expiresAt, at: now, ...body }),
    );
    const end = transcriptEndJournal(conversationId);
    const journal = transcriptJournal(conversationId);
    return [
      ...entries.flatMap((entry): JournalChange[] => [
        ...(entry.type === "cleared" ? [{ type: "clear" as const, journal }] : []),
        { type: "append", journal, entry },
        ...openCardChanges(conversationId, entry),
      ]),
      { type: "clear", journal: end },
      { type: "append", journal: end, entry: { id: `${stamp}-${entries.length - 1}`, expiresAt } },
    ];
  });
  return [...written, ...listingChanges(change, expiresAt)];
}

function openCardChanges(conversationId: string, card: Entry): JournalChange[] {
  if (card.type !== "question" && card.type !== "approval") return [];
  const journal = openCardsJournal(conversationId);
  const entry: OpenCardEntry = { id: card.interaction, expiresAt: card.closesAt, card };
  const removal: JournalChange = { type: "remove", journal, ids: [entry.id] };
  return card.open ? [removal, { type: "append", journal, entry }] : [removal];
}
