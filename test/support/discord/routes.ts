import type { Activity } from "./activity.js";
import { channelBody, dmBody, historyQuery, messageBody, parse, threadBody } from "./bodies.js";
import type { Commands } from "./commands.js";
import { ApiError } from "./errors.js";
import type { Handler } from "./http.js";
import type { Interactions } from "./interactions.js";
import { listingRoutes } from "./listings.js";
import { channelJson, guildJson, memberJson, messageJson, userJson } from "./payloads.js";
import { bits, USUAL } from "./permissions.js";
import { CHANNEL, type Channel, type Message, timeOf, type World } from "./world.js";

const NONCE_WINDOW_MS = 120_000;
const MAX_FILE_BYTES = 10 * 2 ** 20;
const MESSAGE_CONTENT_LIMITED = 1 << 19;

interface Context {
  world: World;
  activity: Activity;
  interactions: Interactions;
  commands: Commands;
  /** The bot's recent posts. */
  nonces: Map<string, Message>;
  gatewayUrl: string;
  messageContent: boolean;
}

/** The REST routes, by method and path. */
export function createRoutes(context: Context): Record<string, Handler> {
  const { world, activity, interactions, nonces, messageContent } = context;
  const json = (message: Message) => messageJson(world, message, messageContent);

  function writable(id: string) {
    const channel = world.channel(id);
    if (channel.closed) throw new ApiError("closedDm");
    if (channel.locked) throw new ApiError("locked");
    if (channel.type === CHANNEL.forum) throw new ApiError("notText");
    return channel;
  }

  function ownMessage(channel: Channel, id: string) {
    const message = world.message(channel, id);
    if (message.author !== world.bot) throw new ApiError("notAuthor");
    return message;
  }

  const createMessage: Handler = (input, channelId, _, files) => {
    const channel = writable(channelId);
    const {
      content = "",
      components,
      flags,
      nonce,
      message_reference: reference,
      ...body
    } = parse(messageBody, input);
    if (!content.trim() && !components?.length && !files.length) throw new ApiError("emptyMessage");
    if (files.length && world.deniesBot(channel, "attachFiles")) throw new ApiError("noPermission");
    if (files.some(({ bytes }) => bytes.length > MAX_FILE_BYTES)) throw new ApiError("tooLarge");
    if (reference && world.deniesBot(channel, "readHistory")) throw new ApiError("noHistory");
    const earlier = nonce && body.enforce_nonce ? nonces.get(nonce) : undefined;
    if (earlier && Date.now() - timeOf(earlier.id) < NONCE_WINDOW_MS) {
      return { ...json(world.message(earlier.channel, earlier.id)), nonce };
    }
    const target = reference && world.messages.get(reference.message_id);
    const repliesTo = target?.channel === channel ? target : undefined;
    if (reference?.fail_if_not_exists && !repliesTo) {
      throw new ApiError("badBody", "unknown message_reference");
    }
    const draft = { content, components, flags, files, repliesTo, allowed: body.allowed_mentions };
    const message = activity.post(channel, world.bot, draft, { nonce });
    if (nonce) nonces.set(nonce, message);
    return { ...json(message), nonce };
  };

  const editMessage: Handler = (input, channelId, id) => {
    const message = ownMessage(world.channel(channelId), id);
    if (message.channel.archived) throw new ApiError("archived");
    const body = parse(messageBody, input);
    const { content = message.content, components = message.components } = body;
    if (!content.trim() && !components.length && !message.files.length) throw new ApiError("emptyMessage");
    activity.edit(message, body);
    return json(message);
  };

  const listMessages: Handler = (input, channelId) => {
    const { limit, before, after } = parse(historyQuery, input);
    const channel = world.channel(channelId);
    const messages = world.deniesBot(channel, "readHistory") ? [] : channel.messages;
    const page = after
      ? messages.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, limit)
      : messages.filter(({ id }) => !before || BigInt(id) < BigInt(before)).slice(-limit);
    return page.reverse().map(json);
  };

  const startThread: Handler = (input, channelId, id) => {
    const channel = world.channel(channelId);
    const { name } = parse(threadBody, input);
    if (channel.type !== CHANNEL.text) throw new ApiError("wrongChannelType");
    if (world.deniesBot(channel, "createThreads")) throw new ApiError("noPermission");
    const starter = world.message(channel, id);
    if (world.channels.has(id)) throw new ApiError("threadExists");
    return channelJson(world, activity.startThread(starter, world.bot, name));
  };

  return {
    ...listingRoutes(world),
    "GET /applications/:id/commands": (_, id) => context.commands.list(id),
    "POST /applications/:id/commands": (input, id) => context.commands.upsert(id, input),
    "PATCH /webhooks/:id/:token/messages/@original": (input, id, token) =>
      interactions.finish(id, token, input),
    "GET /gateway/bot": () => ({
      url: context.gatewayUrl,
      shards: 1,
      session_start_limit: { total: 1000, remaining: 1000, reset_after: 86_400_000, max_concurrency: 1 },
    }),
    "GET /users/@me": () => userJson(world.bot),
    "GET /users/:id": (_, id) => {
      if (!world.users.has(id)) throw new ApiError("unknownUser");
      return userJson(world.user(id));
    },
    "POST /users/@me/channels": (input) => {
      const { recipient_id: person } = parse(dmBody, input);
      if (!world.users.has(person)) throw new ApiError("unknownUser");
      const channel = world.openDm(person);
      channel.openedByBot ??= world.newId();
      return channelJson(world, channel);
    },
    "GET /applications/@me": () => ({
      id: world.bot.id,
      name: world.bot.name,
      bot: userJson(world.bot),
      flags: messageContent ? MESSAGE_CONTENT_LIMITED : 0,
      bot_public: false,
      ...world.application,
    }),
    "GET /users/@me/guilds": () => {
      const { id, name } = guildJson(world);
      return world.members.has(world.bot.id)
        ? [{ id, name, permissions: bits(world.botRole.permissions ?? USUAL) }]
        : [];
    },
    "GET /guilds/:id": (_, id) => {
      if (id !== world.guildId) throw new ApiError("unknownGuild");
      const { name, owner_id, roles } = guildJson(world);
      return { id, name, owner_id, roles };
    },
    "GET /channels/:id/thread-members/:id": (_, id, userId) => {
      if (!world.channel(id).invited?.includes(userId)) throw new ApiError("unknownMember");
      return { id, user_id: userId, flags: 0 };
    },
    "GET /guilds/:id/members/:id": (_, guildId, userId) => {
      if (guildId !== world.guildId) throw new ApiError("unknownGuild");
      if (!world.members.has(userId)) throw new ApiError("unknownMember");
      return memberJson(world, world.user(userId));
    },
    "GET /channels/:id": (_, id) => channelJson(world, world.channel(id)),
    "PATCH /channels/:id": (input, id) => {
      const thread = writable(id);
      activity.setArchived(thread, parse(channelBody, input).archived);
      return channelJson(world, thread);
    },
    "POST /channels/:id/typing": (_, id) => void writable(id),
    "GET /channels/:id/messages": listMessages,
    "POST /channels/:id/messages": createMessage,
    "GET /channels/:id/messages/:id": (_, channelId, id) => json(world.message(world.channel(channelId), id)),
    "PATCH /channels/:id/messages/:id": editMessage,
    "DELETE /channels/:id/messages/:id": (_, channelId, id) =>
      void activity.remove(ownMessage(world.channel(channelId), id)),
    "POST /channels/:id/messages/:id/threads": startThread,
    "POST /interactions/:id/:token/callback": (input, id, token) =>
      void interactions.respond(id, token, input),
    "POST /webhooks/:id/:token": (input, id, token) => interactions.followUp(id, token, input),
  };
}
