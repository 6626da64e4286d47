import type { Append, Commit } from "../ports/store.js";
import { encode } from "./encoding.js";

// A mark is a short-lived record that something was stored, so that a repeat of it is recognised.

/** Far longer than a request can spend in retries and socket buffers. */
export const FIRST_COMMIT_MARK_MS = 3_600_000;

export function eventMark({ conversationId, key }: Append): string {
  const channelHash = /^[0-9a-f]*/.exec(conversationId)?.[0];
  return `event:${channelHash}:${encode(key)}`;
}

/** A first commit expects no revision, so its repeat would match again once the conversation expired. */
export function firstCommitMark({ conversationId, revision }: Commit): string {
  return `commit:${conversationId}:${revision}`;
}
