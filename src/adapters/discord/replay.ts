import { LRUCache } from "lru-cache";
import type { Intake } from "../../ports/adapter.js";
import { DEDUPLICATION_MS, MAX_BOOKMARKS } from "../../ports/store.js";
import { type Api, PAGE_SIZE, unlessRefused } from "./api.js";
import { idAt, idInKey, isAfter, isSnowflake, keyFor } from "./ids.js";
import type { Message } from "./text.js";

/**
 * Knows how far each of Errand's DMs and threads has been read, and where messages may have been
 * missed. A channel's gap must be closed before any later message of it is taken.
 */
export class Replay {
  private readonly positions = new LRUCache<string, string>({ max: 10 * MAX_BOOKMARKS });
  /** By channel, the id after which messages may be missing. */
  private readonly gaps = new Map<string, string>();

  constructor(
    private readonly api: Api,
    private readonly intake: Intake,
  ) {}

  /** Opens a gap at every bookmark, and returns those channels, the most recently used first. */
  async loadBookmarks(): Promise<string[]> {
    const bookmarks = [...(await this.intake.bookmarks())]
      .map(([key, position]) => ({ channelId: idInKey(key) ?? "", position }))
      .filter(({ channelId, position }) => isSnowflake(channelId) && isSnowflake(position))
      .sort((a, b) => (isAfter(a.position, b.position) ? -1 : 1));
    for (const { channelId, position } of bookmarks) {
      this.positions.set(channelId, position);
      this.openGap(channelId, position);
    }
    return bookmarks.map(({ channelId }) => channelId);
  }

  knows(channelId: string): boolean {
    return this.positions.has(channelId);
  }

  async advance(channelId: string, messageId: string): Promise<void> {
    const position = this.positions.get(channelId);
    if (position && !isAfter(messageId, position)) return;
    await this.intake.setBookmark(keyFor(channelId), messageId);
    this.positions.set(channelId, messageId);
  }

  /** False if the channel had a gap already. */
  openGap(channelId: string, after: string): boolean {
    const earlier = this.gaps.get(channelId);
    if (!earlier || isAfter(earlier, after)) this.gaps.set(channelId, after);
    return !earlier;
  }

  hasGapBefore(channelId: string, messageId: string): boolean {
    const after = this.gaps.get(channelId);
    return after !== undefined && isAfter(messageId, after);
  }

  /** Replays the channel from its gap on. If that fails, the rest of the gap stays open. */
  async closeGap(channelId: string, take: (message: Message) => Promise<void>): Promise<void> {
    let after = this.gaps.get(channelId);
    if (!after) return;
    // Removed at once, so that a gap that opens during the replay is not taken for this one.
    this.gaps.delete(channelId);
    const oldest = idAt(Date.now() - DEDUPLICATION_MS);
    if (isAfter(oldest, after)) after = oldest;
    try {
      for (;;) {
        const page: Message[] = (await unlessRefused(this.api.messages(channelId, { after }))) ?? [];
        for (const message of page) {
          await take(message);
          after = message.id;
        }
        if (page.length < PAGE_SIZE) return;
      }
    } catch (error) {
      this.openGap(channelId, after);
      throw error;
    }
  }
}
