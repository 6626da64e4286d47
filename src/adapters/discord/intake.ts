import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ChannelType,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type GatewayMessageCreateDispatchData,
} from "discord.js";
import type { Intake } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { MessageEvent, Place } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { DEDUPLICATION_MS } from "../../ports/store.js";
import type { Api } from "./api.js";
import { Clicks } from "./clicks.js";
import type { Delivery } from "./delivery.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import type { Gateway } from "./gateway.js";
import { runOrGiveUp } from "./giving-up.js";
import { keyFor, timeOf } from "./ids.js";
import { Lanes } from "./lanes.js";
import type { MessageReader } from "./messages.js";
import { noticePart } from "./render.js";
import { Replay } from "./replay.js";
import type { Message } from "./text.js";

export const MAX_BUFFERED_MESSAGES = 5000;
/** Leaves most of Discord's 50 requests a second to answers. */
const REPLAY_PACE_MS = 50;
const BOOKMARKS_LANE = "bookmarks";
const STORE_CHECK_KEY = "store-check";
const CANNOT_READ =
  "I can't read that message. Please mention me (not my role), or reply to one of my messages with the ping on.";

interface Parts {
  api: Api;
  gateway: Gateway;
  directory: Directory;
  reader: MessageReader;
  delivery: Delivery;
  log: Log;
}

/** Hands the gateway's events to the agent, each channel's in order, through outages on either side. */
export class Receiver {
  private readonly stopping = new AbortController();
  private readonly lanes: Lanes;
  private readonly replay: Replay;
  private readonly clicks: Clicks;
  /** Until this resolves, it is not known where the present session has gaps. */
  private gapsKnown: Promise<void> = Promise.resolve();

  constructor(
    private readonly intake: Intake,
    private readonly parts: Parts,
  ) {
    setMaxListeners(0, this.stopping.signal);
    this.lanes = new Lanes(parts.log, this.stopping.signal);
    this.replay = new Replay(parts.api, intake);
    this.clicks = new Clicks(parts.api, intake, this.lanes, parts.log);
  }

  receive(event: GatewayDispatchPayload): void {
    if (event.t === GatewayDispatchEvents.Ready) this.beginSession();
    else if (event.t === GatewayDispatchEvents.InteractionCreate) this.clicks.receive(event.d);
    else if (event.t === GatewayDispatchEvents.MessageCreate) this.receiveMessage(event.d);
  }

  /** Stores what it still can. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([this.lanes.drain(), this.clicks.drain()]);
  }

  /** Unlike a resumed session, a new one is told nothing of what it missed. */
  private beginSession(): void {
    const serversLoaded = this.parts.gateway.serversLoaded();
    // It fails only on a stop, and perhaps before the job below awaits it.
    serversLoaded.catch(() => {});
    this.gapsKnown = this.lanes.add(BOOKMARKS_LANE, async () => {
      await serversLoaded;
      void this.replayAll(await this.replay.loadBookmarks());
    });
  }

  private async replayAll(channelIds: string[]): Promise<void> {
    for (const channelId of channelIds) {
      if (this.stopping.signal.aborted) return;
      void this.lanes.add(channelId, () => this.closeGap(channelId));
      await sleep(REPLAY_PACE_MS, undefined, { ref: false });
    }
  }

  private closeGap(channelId: string): Promise<void> {
    return this.replay.closeGap(channelId, (message) => this.take(message));
  }

  private receiveMessage(message: GatewayMessageCreateDispatchData): void {
    const { directory, reader, delivery, log } = this.parts;
    const { id, channel_id: channelId } = message;
    if (message.author.id === directory.botId) delivery.noteEcho(message);
    if (!reader.isFromOthers(message)) return;
    const channel = message.guild_id
      ? directory.cachedChannel(channelId)
      : { id: channelId, type: ChannelType.DM };
    if (channel && !reader.mayConcernBot(message, channel)) return;

    if (this.lanes.size < MAX_BUFFERED_MESSAGES) {
      void this.lanes.add(channelId, async () => {
        await this.gapsKnown;
        if (this.replay.hasGapBefore(channelId, id)) await this.closeGap(channelId);
        await this.take(message, channel);
      });
    } else if (this.replay.openGap(channelId, String(BigInt(id) - 1n))) {
      log.warn(
        { channel: channelId },
        "Too many Discord messages are waiting; the rest will be fetched later",
      );
      void this.lanes.add(channelId, async () => {
        await this.gapsKnown;
        await this.closeGap(channelId);
      });
    }
  }

  /** Rejects only in an outage. Giving up is per message, since one job may replay many. */
  private async take(message: Message, known?: Channel): Promise<void> {
    const { directory, reader, log } = this.parts;
    let place: Place | undefined;
    const store = async (): Promise<void> => {
      // By now the agent may have forgotten that it took an older message already.
      if (!reader.isFromOthers(message) || Date.now() - timeOf(message.id) >= DEDUPLICATION_MS) return;
      const channel = known ?? (await directory.channel(message.channel_id));
      if (!channel || !reader.mayConcernBot(message, channel)) return;
      const event = await reader.toEvent(message, channel);
      place = event.place;
      await this.store(message, event, channel);
    };
    // A write, and a read of this conversation, which may be on another node.
    const checkStore = (): Promise<unknown> =>
      Promise.all([this.intake.once(STORE_CHECK_KEY), place && this.intake.inspect(place)]);
    const failure = await runOrGiveUp(store, checkStore, this.stopping.signal);
    if (!failure) return;
    log.error(
      { channel: message.channel_id, message: message.id, error: messageOf(failure.error) },
      "Gave up on a Discord message that keeps failing while the store works",
    );
  }

  private async store(message: Message, event: MessageEvent, channel: Channel): Promise<void> {
    if (channel.serverId && this.parts.gateway.withholds(message)) return this.askForMention(event, channel);
    if (!event.addressed && !event.text && !event.attachments) return;
    if (!(await this.intake.accept(event))) return;
    const followed = event.place.direct || isThread(channel) ? channel.id : event.place.thread;
    if (followed) await this.replay.advance(followed, message.id);
  }

  /** Once for each thread of Errand's, and once for each message that was plainly meant for it. */
  private async askForMention(event: MessageEvent, channel: Channel): Promise<void> {
    const { directory, delivery, log } = this.parts;
    const isErrands = this.replay.knows(channel.id) || channel.ownerId === directory.botId;
    if (!event.addressed && (!isErrands || event.mentions.length > 0)) return;
    const key = `${event.addressed ? event.key : keyFor(channel.id)}:unreadable`;
    if (!(await this.intake.once(key))) return;
    await delivery
      .post({ to: event.address, key, part: noticePart(CANNOT_READ) })
      .catch((error) => log.warn({ error: messageOf(error) }, "Could not ask for a mention on Discord"));
  }
}
