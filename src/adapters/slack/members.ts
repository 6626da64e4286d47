import type { UsersInfoResponse, UsersListResponse, WebClient } from "@slack/web-api";
import type { Person } from "../../ports/events.js";
import { isRefusal, pagesOf, type SlackClient } from "./client.js";
import type { Identity } from "./identity.js";
import { isDirect, SLACKBOT } from "./ids.js";

/** Each list is read as far as its first 10,000 entries. */
const PAGE_SIZE = 500;
const MAX_PAGES = 20;

export interface Member {
  person: Person;
  /** All that they go by, `fullName` included. */
  names: string[];
  fullName?: string;
  title?: string;
  /** Their own workspace first. */
  workspaces: string[];
  /** Of Errand's workspace or organisation, if only as a guest. */
  isColleague: boolean;
  isAdmin: boolean;
  isBot: boolean;
  /** Neither deactivated nor a bot. */
  isActive: boolean;
}

export interface ChannelInfo {
  name?: string;
  isPublic: boolean;
  /** Errand is a member. */
  isJoined: boolean;
}

/** No channel can have this name, so no setting that is meant for one applies. */
const GROUP_DM: ChannelInfo = { name: "group DM", isPublic: false, isJoined: true };

type ListedUser = NonNullable<UsersListResponse["members"]>[number] & { is_stranger?: boolean };
type User = ListedUser | NonNullable<UsersInfoResponse["user"]>;

export function memberOf(id: string, user: User, self: Identity): Member {
  const { team_id, enterprise_user: org, profile } = user;
  const workspaces = [team_id, org?.enterprise_id, ...(org?.teams ?? [])].flatMap((team) => team ?? []);
  const isColleague = workspaces.some((team) => team === self.team || team === self.enterprise);
  const person: Person = {
    id,
    name: profile?.display_name || profile?.real_name || user.name || id,
    guest: Boolean(user.is_restricted || user.is_ultra_restricted || user.is_stranger) || !isColleague,
  };
  const isBot = Boolean(user.is_bot) || id === SLACKBOT;
  return {
    person: user.tz ? { ...person, timeZone: user.tz } : person,
    names: [profile?.display_name, profile?.real_name, user.name].flatMap((name) => name || []),
    fullName: profile?.real_name,
    title: profile?.title,
    workspaces,
    isColleague,
    isAdmin: Boolean(user.is_admin),
    isBot,
    isActive: !user.deleted && !isBot,
  };
}

export async function* allMembers(
  client: WebClient,
  identify: () => Promise<Identity>,
): AsyncGenerator<[string, Member]> {
  const self = await identify();
  for await (const page of pagesOf(MAX_PAGES, (cursor) => client.users.list({ cursor, limit: PAGE_SIZE }))) {
    for (const user of page.members ?? []) if (user.id) yield [user.id, memberOf(user.id, user, self)];
  }
}

export async function lookUpChannel(client: SlackClient, id: string): Promise<ChannelInfo> {
  try {
    const { channel = {} } = await client.conversations.info({ channel: id });
    return channel.is_mpim ? GROUP_DM : channelInfoOf(channel);
  } catch (error) {
    if (!isRefusal(error, "missing_scope", "channel_not_found")) throw error;
    // With the scopes for both kinds of channel, the one that is missing can only be `mpim:read`.
    const seesChannels = client.isGranted("channels:read") && client.isGranted("groups:read");
    return isRefusal(error, "missing_scope") && seesChannels && !isDirect(id) ? GROUP_DM : channelInfoOf({});
  }
}

function channelInfoOf(channel: { name?: string; is_private?: boolean; is_member?: boolean }): ChannelInfo {
  return { name: channel.name, isPublic: channel.is_private === false, isJoined: channel.is_member === true };
}

/** The channels that Errand is a member of. */
export async function* joinedChannels(client: WebClient): AsyncGenerator<[string, ChannelInfo]> {
  const query = { types: "public_channel,private_channel", limit: PAGE_SIZE };
  for await (const page of pagesOf(MAX_PAGES, (cursor) => client.users.conversations({ ...query, cursor }))) {
    for (const channel of page.channels ?? [])
      if (channel.id) yield [channel.id, channelInfoOf({ ...channel, is_member: true })];
  }
}
