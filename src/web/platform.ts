import type { Platform } from "../ports/platform.js";

export const WEB = "web";
/** A person's, a conversation's or a channel's. */
export const WEB_NAME = /^[a-z0-9._-]{1,64}$/;
export const WEB_PREFIX = `${WEB}:`;

const isId = (id: string): boolean => id.startsWith(WEB_PREFIX) && WEB_NAME.test(id.slice(WEB_PREFIX.length));
const NAMED = { test: isId, example: "web:NAME for the API and console" };

/** The agent API and the console. Its people are whoever the caller says, so their word counts only there. */
export const web: Platform = {
  name: WEB,
  ids: { user: NAMED, channel: NAMED },
  reserves: (id) => id.startsWith(WEB_PREFIX),
  whence: "a name given through the API",
  // A caller can name any channel, so it gets only what was meant for the web.
  channelKeys: ({ channel }) => [isId(channel) ? channel : `${WEB_PREFIX}default`],
  hasNoServers: true,
};
