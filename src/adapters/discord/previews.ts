import type { APIMessage } from "discord.js";
import { LRUCache } from "lru-cache";
import { isRateLimit, type Parcel } from "../../ports/adapter.js";
import { type Api, NO_WAITING } from "./api.js";
import { type Delivery, shows } from "./delivery.js";
import { handleOf } from "./ids.js";
import type { Part } from "./render.js";

/** A channel takes about five edits in 5 s. This leaves one of them for a final text. */
const INTERVAL_MS = 1300;
/** After a longer pause, this process may have been frozen and its work taken over. */
const LONGEST_TRUSTED_PAUSE_MS = 3000;
const CACHE = { max: 10_000 };

/** Throttles unfinished text, and keeps it from overwriting the finished text. */
export class Previews {
  /** By channel, when its next preview may go. */
  private readonly nextAt = new LRUCache<string, number>(CACHE);
  /** By key, how this process left the message. */
  private readonly shown = new LRUCache<string, { handle: string; version: string | null; sentAt: number }>(
    CACHE,
  );
  private readonly finished = new LRUCache<string, true>(CACHE);
  private readonly inFlight = new Map<string, Promise<unknown>>();

  constructor(
    private readonly api: Api,
    private readonly delivery: Delivery,
  ) {}

  async show(parcel: Parcel<Part>, handle: string | undefined): Promise<string | undefined> {
    const { key, to } = parcel;
    const channelId = to.thread ?? to.channel;
    const throttled = Date.now() < (this.nextAt.get(channelId) ?? 0);
    if (throttled || this.finished.has(key) || this.inFlight.has(key) || !this.api.hasSpareQuota()) {
      return undefined;
    }

    this.nextAt.set(channelId, Date.now() + INTERVAL_MS);
    const sending = handle ? this.update(parcel, handle) : this.begin(parcel);
    this.inFlight.set(key, sending);
    try {
      return await sending;
    } catch (error) {
      if (!isRateLimit(error)) throw error;
      this.nextAt.set(channelId, Date.now() + error.retryAfterMs + INTERVAL_MS);
      return undefined;
    } finally {
      this.inFlight.delete(key);
    }
  }

  /** Once this resolves, no preview of the key is under way in this process, and none will follow. */
  async finish(key: string): Promise<void> {
    this.finished.set(key, true);
    this.shown.delete(key);
    await Promise.allSettled([this.inFlight.get(key)]);
  }

  private async begin(parcel: Parcel<Part>): Promise<string> {
    const sentAt = Date.now();
    const message = await this.delivery.create(parcel, NO_WAITING);
    // Other content comes from an earlier post with this key, which may be the final one.
    if (!shows(message, parcel.part)) this.finished.set(parcel.key, true);
    return this.remember(parcel.key, message, sentAt);
  }

  private async update({ key, part }: Parcel<Part>, handle: string): Promise<string | undefined> {
    if (await this.wasTakenOver(key, handle)) this.finished.set(key, true);
    if (this.finished.has(key)) return undefined;
    const sentAt = Date.now();
    return this.remember(key, await this.delivery.edit(part, handle, NO_WAITING), sentAt);
  }

  private async wasTakenOver(key: string, handle: string): Promise<boolean> {
    const last = this.shown.get(key);
    if (last?.handle !== handle || Date.now() - last.sentAt < LONGEST_TRUSTED_PAUSE_MS) return false;
    return (await this.api.message(handle, NO_WAITING)).edited_timestamp !== last.version;
  }

  private remember(key: string, message: APIMessage, sentAt: number): string {
    const handle = handleOf(message);
    this.shown.set(key, { handle, version: message.edited_timestamp, sentAt });
    return handle;
  }
}
