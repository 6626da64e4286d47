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

const {
  Administrator,
  Connect,
  ManageThreads,
  ReadMessageHistory,
  SendMessages,
  SendMessagesInThreads,
  ViewChannel,
} = PermissionFlagsBits;

/** What someone may do in a channel or thread. */
export type Access = "none" | "read" | "post";

type Member = Pick<APIGuildMember, "roles" | "communication_disabled_until" | "pending"> & {
  user: { id: string };
};
const ANYONE: Member = { user: { id: "" }, roles: [] };

const has = (held: bigint, wanted: bigint): boolean => (held & wanted) === wanted;
const isVoice = ({ type }: APIChannel): boolean =>
  type === ChannelType.GuildVoice || type === ChannelType.GuildStageVoice;

interface Rules {
  /** The role that everyone has can read its history, and it has no age limit. */
  isPublic: boolean;
  accessFor(personId: string): Promise<Access>;
  /** A private thread's only to its members, and not to every moderator. */
  showsHistoryTo(personId: string): Promise<boolean>;
}

/**
 * Reads a channel's rules from the API, since the gateway's copy lags whenever the connection does.
 * Undefined if it is gone, hidden from the bot, or in no server.
 */
export async function rulesOf(api: Api, channelId: string): Promise<Rules | undefined> {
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

  const isPrivateThread = channel.type === ChannelType.PrivateThread;
  const toRead = ViewChannel | ReadMessageHistory | (isVoice(channel) ? Connect : 0n);
  const heldBy = async (personId: string): Promise<bigint> => {
    const member = await get<APIGuildMember>(Routes.guildMember(server.id, personId));
    return member ? permissionsOf(member, server, overwrites) : 0n;
  };
  const hasJoined = async (personId: string): Promise<boolean> =>
    (await get(Routes.threadMembers(channelId, personId))) !== undefined;

  return {
    isPublic:
      !isPrivateThread &&
      !("nsfw" in top && top.nsfw) &&
      has(permissionsOf(ANYONE, server, overwrites), toRead),
    async accessFor(personId) {
      const held = await heldBy(personId);
      if (!has(held, ViewChannel)) return "none";
      if (isPrivateThread && !has(held, ManageThreads) && !(await hasJoined(personId))) return "none";
      return has(held, neededToPost(channel)) ? "post" : "read";
    },
    showsHistoryTo: async (personId) =>
      has(await heldBy(personId), toRead) && (!isPrivateThread || (await hasJoined(personId))),
  };
}

function permissionsOf(member: Member, server: APIGuild, overwrites: APIOverwrite[]): bigint {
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
  return isTimedOut || member.pending ? held & (ViewChannel | ReadMessageHistory) : held;
}

function neededToPost(channel: APIChannel): bigint {
  if ("thread_metadata" in channel) {
    return SendMessagesInThreads | (channel.thread_metadata?.locked ? ManageThreads : 0n);
  }
  return SendMessages | (isVoice(channel) ? Connect : 0n);
}

function union(bitSets: string[]): bigint {
  return bitSets.reduce((all, bits) => all | BigInt(bits), 0n);
}
