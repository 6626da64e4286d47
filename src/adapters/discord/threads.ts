import { setTimeout as sleep } from "node:timers/promises";
import { RESTJSONErrorCodes, Routes, ThreadAutoArchiveDuration } from "discord.js";
import { LRUCache } from "lru-cache";
import { DeliveryError } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { Address } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { type Api, isRefusal, NO_WAITING, type Request } from "./api.js";
import type { Directory } from "./directory.js";
import { hintsOf } from "./hints.js";

/** The indicator lasts 10 s, or until the bot's next message. Nothing else clears it. */
const TYPING_RENEWAL_MS = 8000;

/** Finds where an address leads and shows typing there. It makes a thread the first time that it is needed. */
export class Threads {
  /** Callers who ask at once share one attempt, and a failure is not kept. */
  private readonly opened = new LRUCache<string, boolean, () => Promise<boolean>>({
    max: 10_000,
    fetchMethod: (_id, _stale, { context: open }) => open(),
  });

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly log: Log,
  ) {}

  async destinationOf(to: Address, request: Request = {}): Promise<{ channelId: string; replyTo?: string }> {
    const { threadName, threadOnly, replyTo } = hintsOf(to);
    const { channel, thread } = to;
    if (!thread || !threadName) return { channelId: thread ?? channel, replyTo };
    const open = (): Promise<boolean> => this.open(channel, thread, threadName, request);
    if (await this.opened.fetch(thread, { context: open })) return { channelId: thread };
    if (threadOnly) {
      throw new DeliveryError("undeliverable", "Discord allows no thread under the app's post.");
    }
    return { channelId: channel, replyTo: thread };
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

  async showTyping(to: Address, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const { channelId } = await this.destinationOf(to, NO_WAITING);
        if (!signal.aborted && this.api.hasSpareQuota()) {
          await this.api.call("post", Routes.channelTyping(channelId), NO_WAITING);
        }
      } catch (error) {
        this.log.debug({ error: messageOf(error) }, "Could not show typing on Discord");
      }
      await sleep(TYPING_RENEWAL_MS, undefined, { signal, ref: false }).catch(() => {});
    }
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
