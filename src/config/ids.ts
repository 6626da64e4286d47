import type { Address } from "../ports/events.js";
import { WEB_NAME, WEB_PREFIX } from "../ports/web.js";
import { scalar } from "./fields.js";

const DISCORD_ID = /^\d{17,20}$/;
const ON_DISCORD = 'On Discord, turn on Developer Mode, right-click and choose "Copy ID"';

export const HOW_TO_FIND_A_PERSON = `On Slack, open the profile and choose "Copy member ID" (or "Copy group ID"). ${ON_DISCORD}`;

/** A digit, or an id's full length, tells it from a name in capitals such as SUPPORT. */
function isSlackId(typed: string, prefixes: string): boolean {
  return prefixes.includes(typed.charAt(0)) && /^[A-Z0-9]+$/.test(typed) && /\d|.{9}/.test(typed);
}

function platformOfChannel(id: string): string | undefined {
  if (isSlackId(id, "CGD")) return "slack";
  return DISCORD_ID.test(id) ? "discord" : undefined;
}

const isWebId = (typed: string): boolean =>
  typed.startsWith(WEB_PREFIX) && WEB_NAME.test(typed.slice(WEB_PREFIX.length));

/** A Discord id does not show whether it is a user or a role. */
export function isSingleUser(person: string): boolean {
  return person === "terminal" || isWebId(person) || isSlackId(person, "UW");
}

export const person = scalar(
  `the id of a user, group or role (U012AB3CD, S012AB3CD, 123456789012345678), web:NAME for the API and console, or terminal. ${HOW_TO_FIND_A_PERSON}`,
  (typed) => {
    if (isWebId(typed.toLowerCase())) return typed.toLowerCase();
    return isSingleUser(typed) || isSlackId(typed, "S") || DISCORD_ID.test(typed) ? typed : undefined;
  },
);

export const server = scalar(
  `the id of a Slack workspace (T012AB3CD, in its address in a browser) or a Discord server. ${ON_DISCORD}`,
  (typed) => (isSlackId(typed, "TE") || DISCORD_ID.test(typed) ? typed : undefined),
);

export const channel = scalar(
  "one channel's name or id, or dm, or web:NAME for the API and console",
  (typed) => {
    if (platformOfChannel(typed)) return typed;
    // A link or a person would pass for a name, and then match no channel.
    if (/^@|:\/\//.test(typed)) return undefined;
    const name = /^#?([^\s#,*]+)$/.exec(typed)?.[1]?.toLowerCase();
    return name?.startsWith(WEB_PREFIX) && !isWebId(name) ? undefined : name;
  },
);

export const channelAddress = scalar<Address>(
  `a channel's id (C012AB3CD, 123456789012345678). On Slack it is at the foot of the channel's details. ${ON_DISCORD}`,
  (typed) => {
    const platform = platformOfChannel(typed);
    return platform === undefined ? undefined : { platform, channel: typed };
  },
);
