import { bits, USUAL } from "./permissions.js";
import { type Channel, isThread, type Message, type Role, timeOf, type User, type World } from "./world.js";

export const PERMISSIONS = bits(USUAL);

const createdAt = (id: string) => new Date(timeOf(id)).toISOString();

export const userJson = ({ id, name, bot }: User) => ({
  id,
  username: name.toLowerCase(),
  global_name: name,
  discriminator: "0",
  avatar: null,
  ...(bot && { bot }),
});

export const memberJson = (world: World, user: User) => ({
  user: userJson(user),
  nick: user.nick ?? null,
  roles: [...world.roles.values()].filter((role) => role.members.has(user.id)).map((role) => role.id),
  joined_at: createdAt(user.id),
  flags: 0,
  communication_disabled_until: user.timedOutUntil ? new Date(user.timedOutUntil).toISOString() : null,
});

export const roleJson = ({ id, name, botId, permissions = USUAL }: Omit<Role, "members">) => ({
  id,
  name,
  permissions: bits(permissions),
  position: 0,
  managed: botId !== undefined,
  ...(botId && { tags: { bot_id: botId } }),
});

export function channelJson(world: World, channel: Channel) {
  const { id, type, name } = channel;
  const common = { id, type, last_message_id: channel.messages.at(-1)?.id ?? null };
  if (channel.recipient) return { ...common, recipients: [userJson(channel.recipient)] };
  const inServer = { ...common, name, guild_id: world.guildId, parent_id: channel.parent?.id ?? null };
  if (!isThread(channel)) {
    const overwrites = Object.entries(channel.overwrites ?? {}).map(([id, { allow, deny }]) => ({
      id,
      type: world.users.has(id) ? 1 : 0,
      allow: bits(allow),
      deny: bits(deny),
    }));
    return { ...inServer, position: 0, permission_overwrites: overwrites };
  }
  return {
    ...inServer,
    owner_id: channel.owner?.id,
    thread_metadata: {
      archived: channel.archived ?? false,
      locked: channel.locked ?? false,
      auto_archive_duration: 1440,
      archive_timestamp: new Date(channel.archivedAt ?? timeOf(id)).toISOString(),
    },
  };
}

export function guildJson(world: World) {
  const channels = [...world.channels.values()].filter((channel) => !channel.recipient && !channel.archived);
  const json = (channel: Channel) => channelJson(world, channel);
  return {
    id: world.guildId,
    name: "Acme",
    owner_id: world.otherApp.id,
    unavailable: false,
    joined_at: createdAt(world.guildId),
    member_count: world.members.size,
    members: [memberJson(world, world.bot)],
    roles: [{ id: world.guildId, name: "@everyone" }, ...world.roles.values()].map(roleJson),
    channels: channels.filter((channel) => !isThread(channel)).map(json),
    threads: channels.filter(isThread).map(json),
    emojis: [],
    stickers: [],
    features: [],
  };
}

/** As REST returns it: with no server, member or nonce. `privileged` is the Message Content intent. */
export function messageJson(world: World, message: Message, privileged: boolean, nested = false): object {
  const { id, channel, author, repliesTo } = message;
  const pings = [...message.pings];
  const readable = privileged || channel.recipient || author === world.bot || message.pings.has(world.bot.id);
  return {
    id,
    type: message.type,
    channel_id: channel.id,
    author: userJson(author),
    timestamp: createdAt(id),
    edited_timestamp: message.editedAt ?? null,
    flags: message.flags,
    mentions: pings.flatMap((ping) => world.users.get(ping) ?? []).map(userJson),
    mention_roles: pings.filter((ping) => world.roles.has(ping)),
    mention_everyone: message.pings.has("everyone"),
    pinned: false,
    tts: false,
    content: "",
    components: [],
    embeds: [],
    attachments: [],
    ...(readable && {
      content: message.content,
      components: message.components,
      attachments: message.files.map((file) => world.cdn.attachmentJson(file)),
      ...message.extra,
    }),
    ...(repliesTo && {
      message_reference: { type: 0, message_id: repliesTo.id, channel_id: repliesTo.channel.id },
    }),
    ...(repliesTo &&
      !nested && {
        referenced_message: world.messages.has(repliesTo.id)
          ? messageJson(world, repliesTo, privileged, true)
          : null,
      }),
  };
}
