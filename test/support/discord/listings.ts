import { z } from "zod";
import { parse } from "./bodies.js";
import { ApiError } from "./errors.js";
import type { Handler } from "./http.js";
import { channelJson, memberJson } from "./payloads.js";
import { CHANNEL, isThread, type World } from "./world.js";

const archiveQuery = z.object({
  limit: z.coerce.number().int().min(2).max(100).default(50),
  before: z.iso.datetime({ offset: true }).optional(),
});
const searchQuery = z.object({
  query: z.string().min(1).max(100),
  limit: z.coerce.number().int().min(1).max(1000).default(1),
});

/** The routes that list threads and members. */
export function listingRoutes(world: World): Record<string, Handler> {
  const threads = () => [...world.channels.values()].filter(isThread);
  function checkServer(id: string) {
    if (id !== world.guildId) throw new ApiError("unknownGuild");
  }

  return {
    "GET /guilds/:id/threads/active": (_, id) => {
      checkServer(id);
      const open = threads().filter((thread) => !thread.archived && !world.deniesBot(thread, "view"));
      return { threads: open.reverse().map((thread) => channelJson(world, thread)), members: [] };
    },
    "GET /channels/:id/threads/archived/public": (input, id) => {
      const { limit, before } = parse(archiveQuery, input);
      const channel = world.channel(id);
      if (channel.type !== CHANNEL.text && channel.type !== CHANNEL.forum)
        throw new ApiError("wrongChannelType");
      if (world.deniesBot(channel, "readHistory")) throw new ApiError("noAccess");
      const found = threads()
        .filter(
          ({ parent, archived, type }) => parent === channel && archived && type === CHANNEL.publicThread,
        )
        .filter(({ archivedAt = 0 }) => !before || archivedAt < Date.parse(before))
        .sort((a, b) => (b.archivedAt ?? 0) - (a.archivedAt ?? 0));
      const page = found.slice(0, limit).map((thread) => channelJson(world, thread));
      return { threads: page, members: [], has_more: found.length > limit };
    },
    // As documented, only the start of a username or a nickname matches.
    "GET /guilds/:id/members/search": (input, id) => {
      checkServer(id);
      const { query, limit } = parse(searchQuery, input);
      return [...world.members]
        .map((member) => memberJson(world, world.user(member)))
        .filter(({ user, nick }) =>
          [user.username, nick].some((name) => name?.toLowerCase().startsWith(query.toLowerCase())),
        )
        .slice(0, limit);
    },
    "GET /guilds/:id/roles/member-counts": (_, id) => {
      checkServer(id);
      const holders = (members: Set<string>) =>
        [...members].filter((member) => world.members.has(member)).length;
      return Object.fromEntries([...world.roles.values()].map((role) => [role.id, holders(role.members)]));
    },
  };
}
