import { MessageType } from "discord.js";
import type { MessageEvent, Person, Place, Remark } from "../../ports/events.js";
import { attachmentsOf } from "./attachments.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import { withHints } from "./hints.js";
import { handleOf, keyFor, timeOf } from "./ids.js";
import { positionOf } from "./marks.js";
import { addressOf, placeOf, threadOn, type Whereabouts, whereIs } from "./places.js";
import { remarksIn, shownIn } from "./remarks.js";
import { isWritten, type Message, personOf, textOf } from "./text.js";

type Origin = Whereabouts & Pick<MessageEvent, "person" | "addressed" | "hasEarlier" | "repliesTo">;

function isFromApp({ author, webhook_id }: Message): boolean {
  return Boolean(author.bot || webhook_id);
}

/** Turns people's and other apps' messages into the agent's events. */
export class MessageReader {
  constructor(
    private readonly directory: Directory,
    private readonly repliesInline: (place: Place) => boolean,
  ) {}

  isFromOthers(message: Message): boolean {
    return isWritten(message) && message.author.id !== this.directory.botId;
  }

  /** An app is heard only at the top of a channel and answered only in a thread, so that bots cannot loop. */
  mayConcernBot(message: Message, channel: Channel): boolean {
    if (isFromApp(message)) return this.directory.allowsThreads(channel);
    return isThread(channel) || this.isAddressed(message, channel);
  }

  async toEvent(message: Message, channel: Channel): Promise<MessageEvent> {
    const text = textOf(message, this.directory);
    const attachments = attachmentsOf(message);
    const [quoted, ...shownInQuoted] = this.quote(message, channel);
    const embeds = [...shownIn(message, this.directory), ...shownInQuoted];
    const topic = text || (attachments[0]?.name ?? embeds[0]?.text ?? "");
    return {
      type: "message",
      key: keyFor(message.id),
      at: timeOf(message.id),
      text,
      mentions: this.othersIn(message),
      ...(attachments.length > 0 && { attachments }),
      ...(quoted && { repliedTo: quoted }),
      ...(embeds.length > 0 && { embeds }),
      ...(isFromApp(message)
        ? fromApp(message, channel, topic)
        : await this.fromPerson(message, channel, topic)),
    };
  }

  /** An update is also sent for a preview or a pin. In a DM the first version was answered already. */
  isEditedMention(message: Message & { guild_id?: string }): boolean {
    const isPersonsEdit = message.guild_id && message.edited_timestamp && !isFromApp(message);
    return Boolean(isPersonsEdit) && this.mentionsBot(message);
  }

  /** Where a person's message with this id is, or was, answered. */
  async whereabouts(messageId: string, channel: Channel, topic = ""): Promise<Whereabouts> {
    return isThread(channel) ? whereIs(channel, this.directory) : this.atTop(messageId, channel, topic);
  }

  private quote(message: Message, channel: Channel): Remark[] {
    const quoted = repliedTo(message);
    if (!quoted) return [];
    // At the top of a channel `readThread` gives the whole of an approval card. Another card may hold a sign-in link.
    const isLeftOut = positionOf(quoted) ? channel.serverId && !isThread(channel) : quoted.components?.length;
    return quoted.author.id === this.directory.botId && isLeftOut ? [] : remarksIn(quoted, this.directory);
  }

  private async fromPerson(message: Message, channel: Channel, topic: string): Promise<Origin> {
    const inThread = isThread(channel);
    const quoted = inThread ? undefined : repliedTo(message);
    const { place, address } = await this.whereabouts(message.id, channel, topic);
    return {
      person: personOf(message.author, message.member),
      place,
      address,
      repliesTo: quoted && handleOf(quoted),
      addressed: this.isAddressed(message, channel),
      // A forum post has the id of the thread that it opens.
      hasEarlier: inThread ? message.id !== channel.id : quoted !== undefined,
    };
  }

  private isAddressed(message: Message, channel: Channel): boolean {
    const isReplyToBot = repliedTo(message)?.author.id === this.directory.botId;
    return channel.serverId === undefined || this.mentionsBot(message) || isReplyToBot;
  }

  private mentionsBot({ mentions, mention_roles }: Message): boolean {
    return (
      mentions.some(({ id }) => id === this.directory.botId) ||
      mention_roles.some((id) => this.directory.role(id)?.isBots)
    );
  }

  private othersIn(message: Message): Person[] {
    const people = new Map<string, Person>();
    const quotedAuthor = repliedTo(message)?.author;
    if (quotedAuthor) people.set(quotedAuthor.id, personOf(quotedAuthor));
    for (const user of message.mentions) people.set(user.id, personOf(user, user.member));
    return [...people.values()].filter(({ id }) => id !== this.directory.botId && id !== message.author.id);
  }

  private atTop(messageId: string, channel: Channel, topic: string): Whereabouts {
    const place = placeOf(channel);
    const address = addressOf(channel);
    if (place.direct) return { place, address };
    if (this.repliesInline(place) || !this.directory.allowsThreads(channel)) {
      return { place, address: withHints(address, { replyTo: messageId }) };
    }
    return threadOn(channel, messageId, topic);
  }
}

function fromApp(message: Message, channel: Channel, topic: string): Origin {
  const { place, address } = threadOn(channel, message.id, topic);
  return {
    person: { ...personOf(message.author), app: true },
    place,
    address: withHints(address, { threadOnly: "yes" }),
    addressed: false,
    hasEarlier: false,
  };
}

function repliedTo({ type, referenced_message }: Message): Message | undefined {
  return (type === MessageType.Reply && referenced_message) || undefined;
}
