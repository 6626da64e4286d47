import { LRUCache } from "lru-cache";
import type { Address } from "../../ports/events.js";
import { bucketOf, type Quota } from "./quota.js";

/** What this process knows of a message that still awaits its final text. */
export interface Draft {
  /** Absent while it is not known whether the message was created. */
  id?: string;
  /** A `stream` may still be open. A `halted` one was stopped by a person, and grows no more. */
  mode: "stream" | "edits" | "halted";
  /** Exactly what the stream holds. Absent after any doubt. */
  streamed?: string;
  shownAt: number;
}

/**
 * Previews' share of Slack's limits, in calls a minute. Slack allows 20, 100 and 50; the rest is
 * for cards, and for streams that must be rewritten.
 */
const SHARE = { streams: 18, appends: 90, updates: 30 };
const MIN_INTERVAL_MS = 700;

/**
 * The open previews, and whether there is quota for more. Each holds in reserve the call that its
 * final text will need, so no preview starts unless it can also be finished without waiting.
 */
export class Drafts {
  // The time limit frees the reserve of a draft that another process has finished.
  readonly byKey = new LRUCache<string, Draft>({ max: 1000, ttl: 2 * 60_000, updateAgeOnGet: true });

  constructor(private readonly quota: Quota) {}

  keyOf(id: string): string | undefined {
    return [...this.byKey].find(([, draft]) => draft.id === id)?.[0];
  }

  mayStream(): boolean {
    return (
      this.quota.hasRoom("chat.startStream", SHARE.streams) &&
      this.quota.hasRoom("chat.stopStream", SHARE.streams - this.#streams())
    );
  }

  mayPost({ channel }: Address): boolean {
    return this.quota.hasRoom(bucketOf("chat.postMessage", channel), 1, 1000) && this.#hasSpareUpdate();
  }

  mayAppend(draft: Draft): boolean {
    return (
      isDue(draft, this.#streams(), SHARE.appends) && this.quota.hasRoom("chat.appendStream", SHARE.appends)
    );
  }

  mayUpdate(draft: Draft): boolean {
    return isDue(draft, this.#edited(), SHARE.updates) && this.#hasSpareUpdate();
  }

  #hasSpareUpdate(): boolean {
    return this.quota.hasRoom("chat.update", SHARE.updates - this.#edited());
  }

  #streams(): number {
    return [...this.byKey.values()].filter(({ mode }) => mode === "stream").length;
  }

  #edited(): number {
    return [...this.byKey.values()].filter(({ mode }) => mode !== "stream").length;
  }
}

/** The more drafts share a limit, the less often each moves. */
function isDue({ shownAt }: Draft, sharers: number, perMinute: number): boolean {
  return Date.now() - shownAt >= Math.max(MIN_INTERVAL_MS, (sharers * 60_000) / perMinute);
}
