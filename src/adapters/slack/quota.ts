import { LRUCache } from "lru-cache";
import { MINUTE_MS } from "../../util/time.js";

/** Slack counts posts for each channel, and every other method for the whole workspace. */
export function bucketOf(method: string, channel: unknown): string {
  return method === "chat.postMessage" ? `${method}:${channel}` : method;
}

/** What this process has lately spent of Slack's rate limits, and where Slack has told it to wait. */
export class Quota {
  readonly #calls = new LRUCache<string, number[]>({ max: 2000 });
  readonly #blockedUntil = new LRUCache<string, number>({ max: 2000 });

  spend(bucket: string): void {
    // No limit that matters here is above 100 a minute.
    this.#calls.set(bucket, [...(this.#calls.get(bucket) ?? []).slice(-99), Date.now()]);
  }

  block(bucket: string, ms: number): void {
    this.#blockedUntil.set(bucket, Date.now() + ms);
  }

  waitMs(bucket: string): number {
    return Math.max(0, (this.#blockedUntil.get(bucket) ?? 0) - Date.now());
  }

  /** Whether one more call would be within `limit` for the window, and Slack has asked for no wait. */
  hasRoom(bucket: string, limit: number, windowMs = MINUTE_MS): boolean {
    return this.msUntilRoom(bucket, limit, windowMs) === 0;
  }

  msUntilRoom(bucket: string, limit: number, windowMs = MINUTE_MS): number {
    if (limit <= 0) return Number.POSITIVE_INFINITY;
    const inTheWay = this.#calls.get(bucket)?.at(-limit) ?? 0;
    return Math.max(inTheWay + windowMs - Date.now(), this.waitMs(bucket));
  }
}
