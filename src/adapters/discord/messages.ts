import { ChannelType, MessageType } from "discord.js";
import type { Address, MessageEvent, Person, Place } from "../../agent/ports/events.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import type { Hints } from "./hints.js";
import { keyFor, PLATFORM, timeOf } from "./ids.js";
import { clip, type Message, personOf, textOf } from "./text.js";

const MAX_THREAD_NAME_LENGTH = 80;

type Whereabouts = Pick<MessageEvent, "place" | "address">;

export function isFromPerson({ type, author, webhook_id }: Message): boolean {
  const written = type === MessageType.Default || type === MessageType.Reply;
  return written && !author.bot && !author.system && !webhook_id;
}

/** Turns people's messages into the agent's events. */
export class MessageReader {
  constructor(
    private readonly directory: Directory,
    private readonly repliesInline: (place: Place) => boolean,
  ) {}

  /** False for talk at the top of a channel that is not meant for the bot. */
  mayConcernBot(message: Message, channel: Channel): boolean {
    return isThread(channel) || this.isAddressed(message, channel);
  }

  async toEvent(message: Message, channel: Channel): Promise<MessageEvent> {
    const text = textOf(message, this.directory);
    const inThread = isThread(channel);
    const quoted = inThread ? undefined : repliedTo(message)?.id;
    const { place, address } = inThread ? await this.inThread(channel) : this.atTop(message, channel, text);
    return {
      type: "message",
      key: keyFor(message.id),
      at: timeOf(message.id),
      person: personOf(message.author, message.member),
      place,
      address: quoted ? { ...address, hints: { ...address.hints, quoted } satisfies Hints } : address,
      text,
      addressed: this.isAddressed(message, channel),
      mentions: this.othersIn(message),
      // A forum post has the id of the thread that it opens.
      hasEarlier: inThread ? message.id !== channel.id : quoted !== undefined,
    };
  }

  private isAddressed(message: Message, channel: Channel): boolean {
    const { botId } = this.directory;
    return (
      channel.serverId === undefined ||
      message.mentions.some(({ id }) => id === botId) ||
      message.mention_roles.some((id) => this.directory.role(id)?.isBots) ||
      repliedTo(message)?.author.id === botId
    );
  }

  private othersIn(message: Message): Person[] {
    const people = new Map<string, Person>();
    const quotedAuthor = repliedTo(message)?.author;
    if (quotedAuthor) people.set(quotedAuthor.id, personOf(quotedAuthor));
    for (const user of message.mentions) people.set(user.id, personOf(user, user.member));
    return [...people.values()].filter(({ id }) => id !== this.directory.botId && id !== message.author.id);
  }

  private async inThread(thread: Channel): Promise<Whereabouts> {
    const { id, parentId = id } = thread;
    const parent = placeOf({ ...thread, id: parentId, name: (await this.directory.channel(parentId))?.name });
    return {
      place:
        thread.type === ChannelType.PrivateThread
          ? { ...parent, channel: id, parentChannel: parentId }
          : { ...parent, thread: id },
      address: addressOf(thread),
    };
  }

  private atTop(message: Message, channel: Channel, text: string): Whereabouts {
    const place = placeOf(channel);
    const address = addressOf(channel);
    if (place.direct) return { place, address };
    if (this.repliesInline(place) || !this.directory.allowsThreads(channel)) {
      return { place, address: { ...address, hints: { replyTo: message.id } satisfies Hints } };
    }
    const threadName = clip(text.replace(/\s+/g, " "), MAX_THREAD_NAME_LENGTH) || "Errand";
    return {
      place: { ...place, thread: message.id },
      address: { ...address, thread: message.id, hints: { threadName } satisfies Hints },
    };
  }
}

export function addressOf({ id, type, parentId }: Channel): Address {
  return parentId && isThread({ type }) && type !== ChannelType.PrivateThread
    ? { platform: PLATFORM, channel: parentId, thread: id }
    : { platform: PLATFORM, channel: id };
}

function placeOf({ id, serverId, name }: Channel): Place {
  return {
    platform: PLATFORM,
    workspace: serverId ?? "",
    channel: id,
    ...(serverId && name && { channelName: name }),
    direct: serverId === undefined,
  };
}

function repliedTo({ type, referenced_message }: Message): Message | undefined {
  return (type === MessageType.Reply && referenced_message) || undefined;
}
