import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIInteraction,
  ChannelType,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  type GatewayMessageCreateDispatchData,
  type GatewayMessageUpdateDispatchData,
} from "discord.js";
import type { Intake } from "../../ports/adapter.js";
import { Clicks } from "./clicks.js";
import { type CommandParts, Commands, isCommand } from "./commands/index.js";
import { type Deletion, Deletions } from "./deletions.js";
import type { Embeds } from "./embeds.js";
import { Handover, type HandoverParts } from "./handover.js";
import { Lanes } from "./lanes.js";
import type { People } from "./people.js";
import { Replay } from "./replay.js";

export const MAX_BUFFERED_MESSAGES = 5000;
/** Leaves most of Discord's 50 requests a second to answers. */
const REPLAY_PACE_MS = 50;
const BOOKMARKS_LANE = "bookmarks";

interface Parts extends HandoverParts, CommandParts {
  embeds: Embeds;
  people: People;
}

/** Hands the gateway's events to the agent, each channel's in order, through outages on either side. */
export class Receiver {
  private readonly stopping = new AbortController();
  private readonly lanes: Lanes;
  private readonly replay: Replay;
  private readonly handover: Handover;
  private readonly clicks: Clicks;
  private readonly commands: Commands;
  private readonly deletions: Deletions;
  /** Until this resolves, it is not known where the present session has gaps. */
  private gapsKnown: Promise<void> = Promise.resolve();

  constructor(
    intake: Intake,
    private readonly parts: Parts,
  ) {
    setMaxListeners(0, this.stopping.signal);
    this.lanes = new Lanes(parts.log, this.stopping.signal);
    this.replay = new Replay(parts.api, intake);
    this.handover = new Handover(intake, this.replay, parts, this.stopping.signal);
    this.clicks = new Clicks(parts.api, intake, this.lanes, parts.log);
    this.commands = new Commands(intake, parts);
    this.deletions = new Deletions(parts.directory, parts.reader, this.replay);
  }

  receive(event: GatewayDispatchPayload): void {
    if (event.t === GatewayDispatchEvents.Ready) this.beginSession();
    else if (event.t === GatewayDispatchEvents.InteractionCreate) this.receiveInteraction(event.d);
    else if (event.t === GatewayDispatchEvents.MessageCreate) this.receiveMessage(event.d);
    else if (event.t === GatewayDispatchEvents.MessageUpdate) this.receiveUpdate(event.d);
    else for (const deletion of this.deletions.in(event)) this.receiveDeletion(deletion);
  }

  /** Stores what it still can. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all([this.lanes.drain(), this.clicks.drain(), this.commands.drain()]);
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
    return this.replay.closeGap(channelId, (message) => this.handover.take(message));
  }

  private receiveInteraction(interaction: APIInteraction): void {
    if (isCommand(interaction)) this.commands.receive(interaction);
    else this.clicks.receive(interaction);
  }

  private receiveMessage(message: GatewayMessageCreateDispatchData): void {
    const { directory, reader, delivery, embeds, people, log } = this.parts;
    const { id, channel_id: channelId } = message;
    if (message.author.id === directory.botId) delivery.noteEcho(message);
    people.noteWriter(message);
    const channel = message.guild_id
      ? directory.cachedChannel(channelId)
      : { id: channelId, type: ChannelType.DM };
    if (!reader.isFromOthers(message) || (channel && !reader.mayConcernBot(message, channel))) {
      this.deletions.ignore(id);
      return;
    }
    embeds.note(message);

    if (this.lanes.size < MAX_BUFFERED_MESSAGES) {
      void this.lanes.add(channelId, async () => {
        await this.gapsKnown;
        if (this.replay.hasGapBefore(channelId, id)) await this.closeGap(channelId);
        await this.handover.take(message, channel);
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

  private receiveUpdate(message: GatewayMessageUpdateDispatchData): void {
    this.parts.embeds.note(message);
    if (!this.parts.reader.isEditedMention(message)) return;
    this.deletions.heed(message.id);
    this.inTurn(message.channel_id, () => this.handover.take(message, undefined, { edited: true }));
  }

  private receiveDeletion(deletion: Deletion): void {
    this.inTurn(deletion.channelId, () => this.handover.retract(deletion));
  }

  /** Behind the channel's messages. History tells of no edit or deletion, so one that cannot wait is lost. */
  private inTurn(channelId: string, job: () => Promise<void>): void {
    if (this.lanes.size >= MAX_BUFFERED_MESSAGES) return;
    void this.lanes.add(channelId, async () => {
      await this.gapsKnown;
      await this.closeGap(channelId);
      await job();
    });
  }
}
