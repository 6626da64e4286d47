import type { Commit, JournalChange, JournalEntry } from "../../ports/store.js";
import { encode, wholeMs } from "../encoding.js";

// Redis cannot roll a script back, so everything that could fail is worked out here, before it runs.

export function commitArgument(commit: Commit): string {
  const { conversationId, expected, revision, consumed, onlyIfCaughtUp, audit, cards } = commit;
  const now = Date.now();
  if (!Number.isSafeInteger(consumed) || consumed < 0) {
    throw new RangeError(`Cannot consume ${consumed} events.`);
  }
  return encode({
    id: conversationId,
    expected,
    revision,
    consumed,
    onlyIfCaughtUp,
    now: time(now),
    dueAt: commit.dueAt === undefined ? undefined : time(commit.dueAt),
    keepMs: time(commit.keepMs),
    journals: commit.journals.map(journalChange),
    audit: {
      records: audit.records.map(encode),
      keepMs: time(audit.keepMs),
      oldest: time(now - audit.keepMs),
      expiresAt: time(now + audit.keepMs),
    },
    cards: { put: cards.put.map(storedEntry), remove: cards.remove.map(encode) },
  });
}

export function replacementArgument(ids: string[], entry: JournalEntry): string {
  return encode({ now: time(Date.now()), ids: ids.map(encode), entry: storedEntry(entry) });
}

function journalChange(change: JournalChange): object {
  switch (change.type) {
    case "append":
      return { type: change.type, entry: storedEntry(change.entry) };
    case "remove":
      return { type: change.type, ids: change.ids.map(encode) };
    case "clear":
      return { type: change.type };
  }
}

function storedEntry(entry: JournalEntry): object {
  return { id: encode(entry.id), expiresAt: time(entry.expiresAt), json: encode(entry) };
}

function time(ms: number): string {
  return String(wholeMs(ms));
}
