import type { JournalChange, JournalEntry, Store } from "../../ports/store.js";
import type { Change } from "../runtime/change.js";
import type { Conversation } from "../runtime/conversation.js";
import { loadConversation } from "../runtime/format.js";
import { findInOutbox } from "./outbox.js";
import type { OutboxMessage } from "./state.js";

/** How long a frozen worker can still learn what its late edit has overwritten. */
const SENT_KEEP_MS = 3_600_000;

type MessageVersion = Pick<OutboxMessage, "content" | "version">;

const sentJournal = (conversationId: string): string => `${conversationId}-sent`;

/** What a message should show, for a worker that has been replaced. It may have left the outbox since. */
export async function newestVersion(
  store: Store,
  conversationId: string,
  key: string,
): Promise<MessageVersion | undefined> {
  const { conversation } = await loadConversation(store, conversationId);
  const waiting = conversation.outbox.find((message) => message.key === key);
  if (waiting) return waiting;
  const sent = (await store.readJournal(sentJournal(conversationId))) as (JournalEntry & MessageVersion)[];
  return sent.find(({ id }) => id === key);
}

/**
 * Keeps what has just left the outbox. Only a message that was taken over (`inherited` has their
 * keys), or edited more than once, can have an older edit on its way.
 */
export function keepSent(before: Conversation, change: Change, inherited: string[]): JournalChange[] {
  return before.outbox
    .filter(({ key, version }) => version > (inherited.includes(key) ? 0 : 1))
    .filter(({ key }) => !findInOutbox(change, key))
    .map(({ key, content, version }) => ({
      type: "append",
      journal: sentJournal(change.conversationId),
      entry: { id: key, expiresAt: change.now + SENT_KEEP_MS, content, version },
    }));
}
