import type { Place } from "../../ports/events.js";
import type { Directory } from "./directory.js";

const BASE = "https://discord.com/channels";
const LINK =
  /https:\/\/(?:(?:ptb|canary|www)\.)?discord(?:app)?\.com\/channels\/(?:@me|\d+)\/(\d{17,20})\b(?:\/(\d{17,20})\b)?/g;

export interface Link {
  channelId: string;
  messageId?: string;
}

/** A link's server is ignored, since anyone can write any: the channel says which it is in. */
export function linksIn(text: string): Link[] {
  return [...text.matchAll(LINK)].map(([, channelId = "", messageId]) => ({ channelId, messageId }));
}

export const withoutLinks = (text: string): string => text.replace(LINK, "");

/** Nobody else can open a DM, so it has no link. */
export function linkTo({ direct, workspace, channel, thread }: Place): string | undefined {
  return direct ? undefined : `${BASE}/${workspace}/${thread ?? channel}`;
}

export function linkToMessage(
  { id, channel_id: channelId }: { id: string; channel_id: string },
  directory: Directory,
): string {
  return `${BASE}/${directory.cachedChannel(channelId)?.serverId ?? "@me"}/${channelId}/${id}`;
}
