import { ChannelType, GatewayDispatchEvents, type GatewayDispatchPayload } from "discord.js";
import { LRUCache } from "lru-cache";
import type { Place } from "../../ports/events.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import { keyFor } from "./ids.js";
import type { MessageReader } from "./messages.js";
import { threadOn, whereIs } from "./places.js";
import type { Replay } from "./replay.js";

/** With no key, the whole conversation is gone. */
type Retraction = { place: Place; key?: string };

export interface Deletion {
  channelId: string;
  /** To be called once the channel's earlier messages have been taken. */
  find(): Promise<Retraction[]>;
}

/** Finds the conversations that a deletion may concern. Discord gives only ids, and each costs a store call. */
export class Deletions {
  private readonly ignored = new LRUCache<string, true>({ max: 10_000 });

  constructor(
    private readonly directory: Directory,
    private readonly reader: MessageReader,
    private readonly replay: Replay,
  ) {}

  /** For a message that was no request. */
  ignore(messageId: string): void {
    this.ignored.set(messageId, true);
  }

  heed(messageId: string): void {
    this.ignored.delete(messageId);
  }

  in({ t: name, d: data }: GatewayDispatchPayload): Deletion[] {
    switch (name) {
      case GatewayDispatchEvents.MessageDelete:
        return this.ofMessages([data.id], data);
      case GatewayDispatchEvents.MessageDeleteBulk:
        return this.ofMessages(data.ids, data);
      case GatewayDispatchEvents.ThreadDelete:
        return [
          this.ofChannel({
            id: data.id,
            type: data.type,
            serverId: data.guild_id,
            parentId: data.parent_id ?? undefined,
          }),
        ];
      case GatewayDispatchEvents.ChannelDelete: {
        // Its threads go with it, unannounced.
        const threads = this.directory.threadsIn(data.id).filter(({ id }) => this.isErrands(id));
        return [{ id: data.id, type: data.type, serverId: data.guild_id }, ...threads].map((each) =>
          this.ofChannel(each),
        );
      }
      default:
        return [];
    }
  }

  private ofChannel(channel: Channel): Deletion {
    return {
      channelId: channel.id,
      find: async () => [{ place: (await whereIs(channel, this.directory)).place }],
    };
  }

  private ofMessages(all: string[], where: { channel_id: string; guild_id?: string }): Deletion[] {
    const { channel_id: channelId, guild_id: serverId } = where;
    const ids = all.filter((id) => !this.ignored.has(id));
    const find = async (): Promise<Retraction[]> => {
      const channel = serverId
        ? await this.directory.channel(channelId)
        : { id: channelId, type: ChannelType.DM };
      if (!channel) return [];
      const found = await Promise.all(
        ids.map(async (id) => ({ place: await this.placeOf(id, channel), key: keyFor(id) })),
      );
      // A purge is of up to 100 messages, so it reaches only the threads that are known to be Errand's.
      return found.filter(({ place: { thread } }) => all.length === 1 || !thread || this.isErrands(thread));
    };
    return ids.length > 0 ? [{ channelId, find }] : [];
  }

  private async placeOf(messageId: string, channel: Channel): Promise<Place> {
    // An app's post has a thread even where people are answered inline.
    const hasThread = !isThread(channel) && this.isErrands(messageId);
    return (hasThread ? threadOn(channel, messageId, "") : await this.reader.whereabouts(messageId, channel))
      .place;
  }

  private isErrands(threadId: string): boolean {
    const ownerId = this.directory.cachedChannel(threadId)?.ownerId;
    return this.replay.knows(threadId) || (ownerId !== undefined && ownerId === this.directory.botId);
  }
}
