import type { Args, Method } from "./method.js";
import { demand, Refusal } from "./refusal.js";
import { APP, BOT, BOT_USER, type Channel, TEAM, type Team, type User } from "./team.js";

export function needScope({ type, extra = {} }: Channel, access: "history" | "read", scopes: Set<string>) {
  if (access === "history" && "is_member" in extra && !extra.is_member) throw new Refusal("not_in_channel");
  const family = { channel: "channels", group: "groups", im: "im", mpim: "mpim" }[type];
  if (!scopes.has(`${family}:${access}`)) {
    throw new Refusal("missing_scope", undefined, `${family}:${access}`);
  }
}

function paged<Item>(field: string, items: Item[], { cursor = "0", limit = "100" }: Args) {
  demand(Number(limit) <= 1000, "invalid_limit", `a limit of ${limit}`);
  const end = Number(cursor) + Number(limit);
  const next_cursor = end < items.length ? String(end) : "";
  return { [field]: items.slice(Number(cursor), end), response_metadata: { next_cursor } };
}

function userOf(id: string | undefined, team: Team) {
  const user = team.users.get(id ?? "");
  if (!user) throw new Refusal("user_not_found");
  return user;
}

const userOnWire = (user: User) => ({
  ...user,
  real_name: user.name,
  profile: { display_name: "", real_name: user.name, title: user.title },
});

const channelOnWire = ({ id, name, type, extra }: Channel) => ({
  id,
  name,
  is_private: type !== "channel",
  is_im: type === "im",
  is_mpim: type === "mpim",
  is_member: true,
  ...extra,
});

export const DIRECTORY_METHODS: Record<string, Method> = {
  "conversations.info": {
    perMinute: 50,
    run(args, { team, scopes }) {
      const channel = team.channel(args.channel);
      needScope(channel, "read", scopes);
      return { channel: channelOnWire(channel) };
    },
  },
  "conversations.members": {
    perMinute: 100,
    run(args, { team, scopes }) {
      const channel = team.channel(args.channel);
      needScope(channel, "read", scopes);
      return paged("members", [BOT_USER, ...channel.members], args);
    },
  },
  "conversations.open": {
    perMinute: 50,
    run(args, { team, scopes }) {
      if (!scopes.has("im:write")) throw new Refusal("missing_scope", undefined, "im:write");
      return { channel: { id: team.openDm(userOf(args.users, team).id) } };
    },
  },
  "users.conversations": {
    scope: "channels:read",
    perMinute: 50,
    run(args, { team }) {
      const types = args.types?.includes("private_channel") ? ["channel", "group"] : ["channel"];
      const channels = [...team.channels.values()].filter(({ type }) => types.includes(type));
      const joined = channels.map(channelOnWire).filter(({ is_member }) => is_member);
      return paged("channels", joined, args);
    },
  },
  "users.info": {
    scope: "users:read",
    perMinute: 100,
    run: (args, { team }) => ({ user: userOnWire(userOf(args.user, team)) }),
  },
  "users.list": {
    scope: "users:read",
    perMinute: 20,
    run(args, { team }) {
      const members = [...team.users.values()].filter(({ team_id }) => team_id === TEAM);
      return paged("members", members.map(userOnWire), args);
    },
  },
  "bots.info": {
    scope: "users:read",
    perMinute: 50,
    run(args, { team }) {
      const bot = [{ id: BOT, app_id: APP, name: "Errand" }, ...team.apps.values()].find(
        ({ id }) => id === args.bot,
      );
      if (!bot) throw new Refusal("bot_not_found");
      return { bot };
    },
  },
  "usergroups.list": {
    scope: "usergroups:read",
    perMinute: 20,
    run: ({ include_users }, { team }) => ({
      usergroups: [...team.groups.values()].map(({ users, ...group }) => ({
        ...group,
        ...(include_users === "true" && { users }),
      })),
    }),
  },
  "usergroups.users.list": {
    scope: "usergroups:read",
    perMinute: 20,
    run(args, { team }) {
      const group = team.groups.get(args.usergroup ?? "");
      if (!group) throw new Refusal("no_such_subteam");
      return { users: group.users };
    },
  },
};
