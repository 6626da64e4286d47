import { RESTJSONErrorCodes, Routes, ThreadAutoArchiveDuration } from "discord.js";
import { LRUCache } from "lru-cache";
import { DeliveryError } from "../../ports/adapter.js";
import type { Address } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { type Api, isRefusal, type Request } from "./api.js";
import type { Directory } from "./directory.js";
import { hintsOf } from "./hints.js";

interface Destination {
  channelId: string;
  replyTo?: string;
}

/** Finds where an address leads, and makes its thread the first time that it is needed. */
export class Threads {
  private readonly opened = new LRUCache<string, Promise<boolean>>({ max: 10_000 });

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly log: Log,
  ) {}

  async destinationOf(to: Address, request: Request = {}): Promise<Destination> {
    const { threadName, threadOnly, replyTo } = hintsOf(to);
    if (!to.thread || !threadName) return { channelId: to.thread ?? to.channel, replyTo };
    const hasThread = await this.openOnce(to.channel, to.thread, threadName, request);
    if (hasThread) return { channelId: to.thread };
    if (threadOnly) {
      throw new DeliveryError("undeliverable", "Discord allows no thread under the app's post.");
    }
    return { channelId: to.channel, replyTo: to.thread };
  }

  /** A new message revives an archived thread by itself, but a change to an old one is refused. */
  async reviving<T>(channelId: string, change: () => Promise<T>, request: Request = {}): Promise<T> {
    try {
      return await change();
    } catch (error) {
      if (!isRefusal(error, RESTJSONErrorCodes.InvalidActionOnArchivedThread)) throw error;
      await this.api.call("patch", Routes.channel(channelId), { ...request, body: { archived: false } });
      return change();
    }
  }

  private openOnce(channelId: string, messageId: string, name: string, request: Request): Promise<boolean> {
    let opening = this.opened.get(messageId);
    if (!opening) {
      opening = this.open(channelId, messageId, name, request);
      this.opened.set(messageId, opening);
      opening.catch(() => this.opened.delete(messageId));
    }
    return opening;
  }

  private async open(channelId: string, messageId: string, name: string, request: Request): Promise<boolean> {
    if (this.directory.cachedChannel(messageId)) return true;
    try {
      const body = { name, auto_archive_duration: ThreadAutoArchiveDuration.OneDay };
      await this.api.call("post", Routes.threads(channelId, messageId), { ...request, body });
      return true;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (error.discordCode === RESTJSONErrorCodes.ThreadAlreadyCreatedForMessage) return true;
      // A thread outlives its first message, and the permission that it was made with.
      if (await this.directory.channel(messageId)) return true;
      this.log.info({ channel: channelId, code: error.discordCode }, "Discord allows no thread here");
      return false;
    }
  }
}
