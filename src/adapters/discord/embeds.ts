import { EventEmitter, once } from "node:events";
import type { GatewayMessageUpdateDispatchData } from "discord.js";
import { LRUCache } from "lru-cache";
import type { MessageEvent, Remark } from "../../ports/events.js";
import type { Directory } from "./directory.js";
import type { History } from "./history.js";
import { keyFor, timeOf } from "./ids.js";
import { type Link, linksIn, withoutLinks } from "./links.js";
import { previewsOf, remarksIn } from "./remarks.js";
import type { Sources } from "./sources.js";

const MAX_LINKED_MESSAGES = 3;
/** From when a message was sent. Discord does not say whether a preview will come. */
const PREVIEW_WAIT_MS = 1500;
const CODE = /```[\s\S]*?```|`[^`]*`/g;
/** An address in angle brackets gets no preview. */
const BARE_ADDRESS = /(?<!<)https?:\/\/\S+/g;

/** Adds what a message shows but did not arrive with: the messages that it links to, and late previews. */
export class Embeds {
  /** By event key. */
  private readonly previews = new LRUCache<string, Remark[]>({ max: 1000 });
  private readonly arrivals = new EventEmitter();

  constructor(
    private readonly directory: Directory,
    private readonly history: History,
    private readonly sources: Sources,
  ) {}

  /** Discord adds a preview by an update, unless it has seen the page lately. */
  note({ id, author, embeds }: GatewayMessageUpdateDispatchData): void {
    if (!embeds?.length || author?.bot) return;
    this.previews.set(keyFor(id), previewsOf(embeds, timeOf(id)));
    this.arrivals.emit(keyFor(id));
  }

  async addTo(event: MessageEvent): Promise<MessageEvent> {
    if (event.person.app || !event.text.includes("://")) return event;
    const links = new Map(
      linksIn(event.text).flatMap((link) => (link.messageId ? [[link.messageId, link]] : [])),
    );
    const found = await Promise.all([
      this.previewsFor(event),
      ...[...links.values()]
        .slice(0, MAX_LINKED_MESSAGES)
        .map((link) => this.linked(link, event).catch(() => [])),
    ]);
    const { repliedTo, embeds = [] } = event;
    const isNew = ({ at, text }: Remark): boolean =>
      ![repliedTo, ...embeds].some((known) => known?.at === at && known.text === text);
    const added = found.flat().filter(isNew);
    return added.length > 0 ? { ...event, embeds: [...embeds, ...added] } : event;
  }

  private async previewsFor({ key, at, text }: MessageEvent): Promise<Remark[]> {
    const waitMs = Math.min(at + PREVIEW_WAIT_MS - Date.now(), PREVIEW_WAIT_MS);
    if (waitMs > 0 && !this.previews.has(key) && withoutLinks(text.replace(CODE, "")).match(BARE_ADDRESS)) {
      await once(this.arrivals, key, { signal: AbortSignal.timeout(waitMs) }).catch(() => {});
    }
    return this.previews.get(key) ?? [];
  }

  private async linked(
    { channelId, messageId = "" }: Link,
    { person, place }: MessageEvent,
  ): Promise<Remark[]> {
    await this.sources.oneOf(person.id, place, [channelId]);
    return (await this.history.one(channelId, messageId)).flatMap((message) =>
      remarksIn(message, this.directory),
    );
  }
}
