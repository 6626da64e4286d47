import type { Address, Person, Place } from "../ports/events.js";
import { WEB, WEB_PREFIX } from "./platform.js";

/** How a caller names a conversation. Both are checked, and in lower case. */
export interface Names {
  conversation: string;
  channel?: string;
}

/** Marks a conversation's name. No name holds it, so none can pass for a channel or for the agent's own threads. */
const MARK = "~";

export function personNamed(name: string, timeZone?: string): Person {
  return { id: WEB_PREFIX + name.toLowerCase(), name, timeZone };
}

/** Never `direct`: several people can write in any web conversation, and all see its cards. */
export function placeOf({ conversation, channel }: Names): Place {
  const common = { platform: WEB, workspace: "", direct: false };
  if (channel === undefined) {
    return { ...common, channel: WEB_PREFIX + MARK + conversation, channelName: WEB };
  }
  const thread = conversation === channel ? undefined : MARK + conversation;
  return { ...common, channel: WEB_PREFIX + channel, channelName: channel, thread };
}

export function addressOf(names: Names): Address {
  const { platform, channel, thread } = placeOf(names);
  return { platform, channel, thread };
}

/** The same conversation, for entries that only this person is shown. */
export function privateAddressOf({ platform, channel, thread }: Address, personId: string): Address {
  return { platform, channel, thread, hints: { onlyFor: personId } };
}

export const readerAt = ({ platform, hints }: Address): string | undefined =>
  platform === WEB ? hints?.onlyFor : undefined;

export function namesAt(address: Address): Names {
  const channel = address.channel.slice(WEB_PREFIX.length);
  if (channel.startsWith(MARK)) return { conversation: channel.slice(MARK.length) };
  return { conversation: address.thread?.slice(MARK.length) ?? channel, channel };
}
