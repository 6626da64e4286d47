import { ChannelType } from "discord.js";
import type { Address, MessageEvent, Place } from "../../ports/events.js";
import { clip } from "../../util/text.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import { withHints } from "./hints.js";
import { PLATFORM } from "./ids.js";

const MAX_THREAD_NAME_LENGTH = 80;

export type Whereabouts = Pick<MessageEvent, "place" | "address">;

/** A public thread belongs to its parent, and a private one is a channel of its own. */
export async function whereIs(channel: Channel, directory: Directory): Promise<Whereabouts> {
  const address = addressOf(channel);
  if (!isThread(channel)) return { place: placeOf(channel), address };
  const { id, type, parentId = id } = channel;
  const parent = placeOf({ ...channel, id: parentId, name: (await directory.channel(parentId))?.name });
  const own = type === ChannelType.PrivateThread ? { channel: id, parentChannel: parentId } : { thread: id };
  return { place: { ...parent, ...own }, address };
}

export async function placeAt({ channel: id }: Address, directory: Directory): Promise<Place | undefined> {
  const channel = await directory.channel(id);
  return channel && (await whereIs(channel, directory)).place;
}

/** The thread is made when something is first sent to it. */
export function threadOn(channel: Channel, messageId: string, topic: string): Whereabouts {
  const threadName = clip(topic.replace(/[\s\u200b]+/g, " ").trim(), MAX_THREAD_NAME_LENGTH) || "Errand";
  return {
    place: { ...placeOf(channel), thread: messageId },
    address: withHints({ ...addressOf(channel), thread: messageId }, { threadName }),
  };
}

export function addressOf({ id, type, parentId }: Channel): Address {
  return parentId && isThread({ type }) && type !== ChannelType.PrivateThread
    ? { platform: PLATFORM, channel: parentId, thread: id }
    : { platform: PLATFORM, channel: id };
}

export function placeOf({ id, serverId, name }: Channel): Place {
  return {
    platform: PLATFORM,
    workspace: serverId ?? "",
    channel: id,
    ...(serverId && name && { channelName: name }),
    direct: serverId === undefined,
  };
}
