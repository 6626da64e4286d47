import {
  type APIChannel,
  type APIGuildMember,
  type APIUser,
  type APIUserWithMember,
  ChannelType,
  type Client,
  PermissionFlagsBits,
  RESTJSONErrorCodes,
  Routes,
} from "discord.js";
import { LRUCache } from "lru-cache";
import type { Address } from "../../ports/events.js";
import { type Api, unlessRefused } from "./api.js";
import { isSnowflake, PLATFORM } from "./ids.js";

const CACHE = { max: 10_000, ttl: 60_000 };
const THREAD_PERMISSIONS = [
  PermissionFlagsBits.CreatePublicThreads,
  PermissionFlagsBits.SendMessagesInThreads,
];

export interface Channel {
  id: string;
  type: ChannelType;
  /** Absent in a DM. */
  serverId?: string;
  name?: string;
  parentId?: string;
  ownerId?: string;
  /** The person in a DM. */
  recipientId?: string;
}

export function isThread({ type }: Pick<Channel, "type">): boolean {
  return [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread].includes(type);
}

/** False for what only lists channels or posts. */
export function holdsMessages({ type }: Pick<Channel, "type">): boolean {
  return ![ChannelType.GuildCategory, ChannelType.GuildForum, ChannelType.GuildMedia].includes(type);
}

export function holdsThreads({ type }: Pick<Channel, "type">): boolean {
  const { GuildText, GuildAnnouncement, GuildForum, GuildMedia } = ChannelType;
  return [GuildText, GuildAnnouncement, GuildForum, GuildMedia].includes(type);
}

/** Looks up channels, roles and members: in what the gateway has told, and else through the API. */
export class Directory {
  private readonly fetchedChannels = new LRUCache<string, Channel>(CACHE);
  /** By server and person: the server's id and their roles' ids, or nothing if they are no member. */
  private readonly memberships = new LRUCache<string, string[]>(CACHE);
  /** By server and person, for their names. */
  private readonly users = new LRUCache<string, { user?: APIUserWithMember }>(CACHE);
  /** Channel ids by person. They never change. */
  private readonly dms = new LRUCache<string, string>({ max: CACHE.max });

  constructor(
    private readonly client: Client,
    private readonly api: Api,
  ) {}

  get botId(): string | undefined {
    return this.client.user?.id;
  }

  get serverIds(): string[] {
    return [...this.client.guilds.cache.keys()];
  }

  /** In every server, whoever may see them. Threads and categories are not found by name. */
  channelsNamed(name: string): Channel[] {
    return [...this.client.channels.cache.keys()]
      .flatMap((id) => this.cachedChannel(id) ?? [])
      .filter((channel) => !isThread(channel) && channel.type !== ChannelType.GuildCategory)
      .filter((channel) => channel.name?.toLowerCase() === name.toLowerCase());
  }

  /** Those that the gateway has told of. */
  threadsIn(channelId: string): Channel[] {
    const threads = this.client.channels.cache.filter(
      (each) => each.isThread() && each.parentId === channelId,
    );
    return [...threads.keys()].flatMap((id) => this.cachedChannel(id) ?? []);
  }

  cachedChannel(id: string): Channel | undefined {
    const channel = this.client.channels.cache.get(id);
    if (!channel || channel.isDMBased()) return this.fetchedChannels.get(id);
    return {
      id,
      type: channel.type,
      serverId: channel.guildId,
      name: channel.name,
      ...(channel.isThread() && { parentId: channel.parentId ?? undefined, ownerId: channel.ownerId }),
    };
  }

  /** Undefined if it is gone, or hidden from the bot. */
  async channel(id: string): Promise<Channel | undefined> {
    const cached = this.cachedChannel(id);
    if (cached) return cached;
    const found = await unlessRefused(this.api.call<APIChannel>("get", Routes.channel(id)));
    return found && this.note(found);
  }

  /** Keeps a channel that the gateway may not have told of, such as an archived thread. */
  note(found: APIChannel): Channel {
    const channel: Channel = {
      id: found.id,
      type: found.type,
      serverId: "guild_id" in found ? found.guild_id : undefined,
      name: found.name ?? undefined,
      ...("thread_metadata" in found && { parentId: found.parent_id ?? undefined, ownerId: found.owner_id }),
      ...(found.type === ChannelType.DM && { recipientId: found.recipients?.[0]?.id }),
    };
    this.fetchedChannels.set(found.id, channel);
    return channel;
  }

  /** Discord opens a DM with anyone. Whether they take messages shows only on posting. */
  async openDm(personId: string): Promise<Address> {
    const body = { recipient_id: personId };
    const channel =
      this.dms.get(personId) ?? (await this.api.call<APIChannel>("post", Routes.userChannels(), { body })).id;
    this.dms.set(personId, channel);
    return { platform: PLATFORM, channel };
  }

  /** True unless it is known that the bot cannot answer in a new thread here. */
  allowsThreads({ id, type }: Channel): boolean {
    if (type !== ChannelType.GuildText && type !== ChannelType.GuildAnnouncement) return false;
    return this.botMayHave(THREAD_PERMISSIONS, id);
  }

  /** True unless it is known that the bot cannot read earlier messages here. */
  allowsHistory({ id, parentId }: Pick<Channel, "id" | "parentId">): boolean {
    return this.botMayHave([PermissionFlagsBits.ReadMessageHistory], parentId ?? id);
  }

  role(id: string): { name: string; serverId: string; isBots: boolean; isEveryone: boolean } | undefined {
    const role = this.client.guilds.cache.find(({ roles }) => roles.cache.has(id))?.roles.cache.get(id);
    if (!role) return undefined;
    const owner = role.tags?.botId;
    return {
      name: role.name,
      serverId: role.guild.id,
      isBots: owner !== undefined && owner === this.botId,
      isEveryone: id === role.guild.id,
    };
  }

  roleIdsIn(serverId: string): string[] {
    return [...(this.client.guilds.cache.get(serverId)?.roles.cache.keys() ?? [])];
  }

  async groupsOf(personId: string, candidates: string[], fresh: boolean): Promise<string[]> {
    const ids = candidates.filter(isSnowflake);
    if (ids.length === 0) return [];
    if (!this.client.readyAt) throw new Error("Roles cannot be looked up before Discord is connected.");
    // A server that is having an outage has not told its roles, so any of the ids may be one of them.
    const servers = this.client.guilds.cache.filter(
      ({ available, roles }) => !available || ids.some((id) => roles.cache.has(id)),
    );
    const held = await Promise.all(servers.map(({ id }) => this.membership(id, personId, fresh)));
    return ids.filter((id) => held.some((groups) => groups.includes(id)));
  }

  /** With a server, only one of its members. */
  async user(id: string, serverId: string | undefined): Promise<APIUserWithMember | undefined> {
    const key = `${serverId}/${id}`;
    const found = this.users.get(key) ?? { user: await this.fetchUser(id, serverId) };
    this.users.set(key, found, { noUpdateTTL: true });
    return found.user;
  }

  /** Whether everyone in its server may see it. */
  isPublic(channelId: string): boolean {
    const channel = this.client.channels.cache.get(channelId);
    if (!channel || channel.isDMBased() || channel.type === ChannelType.PrivateThread) return false;
    return channel.permissionsFor(channel.guild.id)?.has(PermissionFlagsBits.ViewChannel) ?? false;
  }

  /** As of now. Undefined if the person is not in the server. */
  member(serverId: string, personId: string): Promise<APIGuildMember | undefined> {
    return unlessRefused(
      this.api.call<APIGuildMember>("get", Routes.guildMember(serverId, personId)),
      RESTJSONErrorCodes.UnknownMember,
      RESTJSONErrorCodes.UnknownUser,
      RESTJSONErrorCodes.UnknownGuild,
    );
  }

  private async fetchUser(id: string, serverId: string | undefined): Promise<APIUserWithMember | undefined> {
    if (!serverId) {
      return unlessRefused(this.api.call<APIUser>("get", Routes.user(id)), RESTJSONErrorCodes.UnknownUser);
    }
    const member = await this.member(serverId, id);
    return member && { ...member.user, member };
  }

  private botMayHave(permissions: bigint[], channelId: string): boolean {
    const channel = this.client.channels.cache.get(channelId);
    if (!channel || channel.isDMBased() || !channel.guild.members.me) return true;
    return channel.permissionsFor(channel.guild.members.me).has(permissions);
  }

  private async membership(serverId: string, personId: string, fresh: boolean): Promise<string[]> {
    const key = `${serverId}/${personId}`;
    const cached = fresh ? undefined : this.memberships.get(key);
    if (cached) return cached;
    const member = await this.member(serverId, personId);
    const groups = member ? [serverId, ...member.roles] : [];
    this.memberships.set(key, groups);
    return groups;
  }
}
