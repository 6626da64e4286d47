import {
  type APIChannel,
  type APIGuild,
  type APIGuildMember,
  type APIOverwrite,
  ChannelType,
  PermissionFlagsBits,
  PermissionsBitField,
  type RouteLike,
  Routes,
} from "discord.js";
import { type Api, unlessRefused } from "./api.js";

const { Administrator, Connect, ManageThreads, SendMessages, SendMessagesInThreads, ViewChannel } =
  PermissionFlagsBits;

/** What someone may do in a channel or thread. */
export type Access = "none" | "read" | "post";

/**
 * Reads a channel's rules from the API, since the gateway's copy lags whenever the connection does.
 * Undefined if it is gone, hidden from the bot, or in no server.
 */
export async function rulesOf(
  api: Api,
  channelId: string,
): Promise<{ accessFor(personId: string): Promise<Access> } | undefined> {
  const get = <T>(route: RouteLike): Promise<T | undefined> => unlessRefused(api.call<T>("get", route));
  const channel = await get<APIChannel>(Routes.channel(channelId));
  if (!channel || !("guild_id" in channel) || !channel.guild_id) return undefined;
  // A thread has no overwrites of its own.
  const parentId = "thread_metadata" in channel && channel.parent_id;
  const [server, top] = await Promise.all([
    get<APIGuild>(Routes.guild(channel.guild_id)),
    parentId ? get<APIChannel>(Routes.channel(parentId)) : channel,
  ]);
  if (!server || !top) return undefined;
  const overwrites = ("permission_overwrites" in top && top.permission_overwrites) || [];

  return {
    async accessFor(personId) {
      const member = await get<APIGuildMember>(Routes.guildMember(server.id, personId));
      if (!member) return "none";
      const held = permissionsOf(member, server, overwrites);
      const has = (wanted: bigint): boolean => (held & wanted) === wanted;
      if (!has(ViewChannel)) return "none";
      const needsInvitation = channel.type === ChannelType.PrivateThread && !has(ManageThreads);
      if (needsInvitation && !(await get(Routes.threadMembers(channelId, personId)))) return "none";
      return has(neededToPost(channel)) ? "post" : "read";
    },
  };
}

function permissionsOf(member: APIGuildMember, server: APIGuild, overwrites: APIOverwrite[]): bigint {
  // The role that everyone has bears the server's id.
  const roles = server.roles.filter(({ id }) => id === server.id || member.roles.includes(id));
  let held = union(roles.map(({ permissions }) => permissions));
  if (member.user.id === server.owner_id || held & Administrator) return PermissionsBitField.All;

  // Everyone's overwrite, then the roles' together, then the member's own.
  for (const ids of [[server.id], member.roles, [member.user.id]]) {
    const tier = overwrites.filter(({ id }) => ids.includes(id));
    held = (held & ~union(tier.map(({ deny }) => deny))) | union(tier.map(({ allow }) => allow));
  }
  const isTimedOut = Date.parse(member.communication_disabled_until ?? "") > Date.now();
  return isTimedOut || member.pending ? held & ViewChannel : held;
}

function neededToPost(channel: APIChannel): bigint {
  if ("thread_metadata" in channel) {
    return SendMessagesInThreads | (channel.thread_metadata?.locked ? ManageThreads : 0n);
  }
  const isVoice = channel.type === ChannelType.GuildVoice || channel.type === ChannelType.GuildStageVoice;
  return SendMessages | (isVoice ? Connect : 0n);
}

function union(bitSets: string[]): bigint {
  return bitSets.reduce((all, bits) => all | BigInt(bits), 0n);
}
