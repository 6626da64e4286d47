import type { ConversationsHistoryResponse, ConversationsRepliesResponse, WebClient } from "@slack/web-api";
import type { Address } from "../../ports/events.js";
import { pagesOf } from "./client.js";
import { tsOf } from "./ids.js";
import type { Posted } from "./message-text.js";

const PAGE_SIZE = 999;
const MAX_PAGES = 5;

export type Where = Pick<Address, "channel" | "thread">;

export interface Bounds {
  oldest?: string;
  latest?: string;
}

export interface Reading {
  /** Oldest first. */
  messages: Posted[];
  /** Slack has more: older ones of a channel, later ones of a thread. */
  isCut: boolean;
}

interface ReadOptions {
  isEnough?(found: Posted[]): boolean;
  /** Decides when each call is made. */
  pace?<Result>(method: string, call: () => Promise<Result>): Promise<Result>;
}

/** Slack's bounds are exclusive. */
export function boundsOf(since: number | undefined, until: number | undefined): Bounds {
  return {
    oldest: since === undefined ? undefined : tsOf(since - 1),
    latest: until === undefined ? undefined : tsOf(until + 1),
  };
}

/** A thread, or the top of a channel. Slack repeats a thread's parent on each page, whatever the bounds. */
export async function readMessages(
  { conversations }: WebClient,
  { channel, thread }: Where,
  bounds: Bounds,
  { isEnough, pace = (_method, call) => call() }: ReadOptions = {},
): Promise<Reading> {
  const query = { channel, ...bounds, limit: PAGE_SIZE, include_all_metadata: true };
  const pages = pagesOf<ConversationsRepliesResponse | ConversationsHistoryResponse>(MAX_PAGES, (cursor) =>
    thread
      ? pace("conversations.replies", () => conversations.replies({ ...query, cursor, ts: thread }))
      : pace("conversations.history", () => conversations.history({ ...query, cursor })),
  );
  const found = new Map<string, Posted>();
  let isCut = false;
  for await (const page of pages) {
    for (const { ts, ...message } of page.messages ?? []) if (ts) found.set(ts, { ...message, ts });
    isCut = Boolean(page.response_metadata?.next_cursor);
    if (isEnough?.([...found.values()])) break;
  }
  return { messages: [...found.values()].sort((a, b) => Number(a.ts) - Number(b.ts)), isCut };
}
