import { randomUUID } from "node:crypto";
import type { Commit } from "../../ports/store.js";
import { type Conversation, newConversation } from "./conversation.js";
import { toStored } from "./format.js";

/** For data that is kept as a conversation which no worker steps. Any store can hold that, with its expiry. */
export function recordCommit(
  id: string,
  expected: string | undefined,
  data: Pick<Conversation, "claims" | "chunk" | "isSealed">,
  keepMs: number,
): Commit {
  return {
    conversationId: id,
    expected,
    revision: randomUUID(),
    state: toStored({ ...newConversation(), ...data }),
    consumed: 0,
    onlyIfCaughtUp: false,
    dueAt: undefined,
    keepMs,
    journals: [],
    audit: { records: [], keepMs },
    cards: { put: [], remove: [] },
  };
}
