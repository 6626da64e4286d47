import { CHAT_PLATFORMS } from "../adapters/platforms.js";
import type { Address } from "../ports/events.js";
import type { IdFormat, IdKind } from "../ports/platform.js";
import { scalar } from "./fields.js";
import { PLATFORMS } from "./platforms.js";

/** An id of a program's own adapter begins with that platform's name and a colon. */
const QUALIFIED = /^([\w.-]+):[^\s,/][^\s,]*$/;
const OWN = "or PLATFORM:ID for an adapter of your own";

const formatsOf = (kinds: IdKind[], platforms = PLATFORMS): IdFormat[] =>
  platforms.flatMap(({ ids }) => kinds.flatMap((kind) => ids?.[kind] ?? []));

const isId = (kind: IdKind, id: string): boolean => formatsOf([kind]).some(({ test }) => test(id));

/** The platform that this id names, unless that is built in. */
export function ownPlatformOf(id: string): string | undefined {
  const prefix = QUALIFIED.exec(id)?.[1];
  return PLATFORMS.some(({ name }) => name === prefix?.toLowerCase()) ? undefined : prefix;
}

function idOf(kinds: IdKind[], typed: string): string | undefined {
  if (ownPlatformOf(typed)) return typed;
  return [typed, typed.toLowerCase()].find((id) => kinds.some((kind) => isId(kind, id)));
}

const howToFind = (formats: IdFormat[]): string =>
  [...new Set(formats.flatMap((format) => format.howToFind ?? []))].join(" ").replace(/\.$/, "");

function expected(what: string, formats: IdFormat[]): string {
  const examples = [...new Set(formats.map(({ example }) => example))];
  return `${what} (${examples.join(", ")}, ${OWN}). ${howToFind(formats)}`;
}

export const HOW_TO_FIND_A_PERSON = howToFind(formatsOf(["user"]));

export const isSingleUser = (id: string): boolean => isId("user", id) && !isId("group", id);

export const person = scalar(
  expected("the id of a user, group or role", formatsOf(["user", "group"])),
  (typed) => idOf(["user", "group"], typed),
);

export const server = scalar(expected("the id of a workspace or server", formatsOf(["server"])), (typed) =>
  idOf(["server"], typed),
);

export const channel = scalar(
  "one channel's name or id, or dm, or web:NAME for the API and console",
  (typed) => {
    if (isId("channel", typed)) return typed;
    // A link or a person would pass for a name, and then match no channel.
    if (/^@|:\/\//.test(typed)) return undefined;
    const name = /^#?([^\s#,*]+)$/.exec(typed)?.[1]?.toLowerCase();
    const isReserved = name && PLATFORMS.some((each) => each.channelKeys && name.startsWith(`${each.name}:`));
    return isReserved && !isId("channel", name) ? undefined : name;
  },
);

export const channelAddress = scalar<Address>(
  expected("a channel's id", formatsOf(["channel"], CHAT_PLATFORMS)),
  (typed) => {
    const platform =
      CHAT_PLATFORMS.find(({ ids }) => ids?.channel?.test(typed))?.name ?? ownPlatformOf(typed);
    return platform === undefined ? undefined : { platform, channel: typed };
  },
);
