import type { Place } from "../../ports/events.js";
import type { Platform } from "../../ports/platform.js";
import type { ChannelSettings, Settings } from "../../ports/settings.js";
import { mergeDefined } from "../../util/globs.js";

function isName({ platforms }: Settings, key: string): boolean {
  const isIdOn = ({ name, ids }: Platform): boolean =>
    key.startsWith(`${name.toLowerCase()}:`) || !!ids?.channel?.test(key);
  return key !== "dm" && ![...platforms.values()].some(isIdOn);
}

/** The keys by which settings can refer to this place, least specific first. */
export function channelKeys(settings: Settings, place: Place): string[] {
  const own = settings.platforms.get(place.platform)?.channelKeys?.(place);
  if (own) return own;
  const name = place.channelName?.toLowerCase();
  // A channel that is called "dm", or named like another channel's id, must not get those settings.
  const nameKey = name !== undefined && isName(settings, name) ? name : undefined;
  return [place.direct ? "dm" : nameKey, place.parentChannel, place.channel]
    .filter((key) => key !== undefined)
    .map((key) => (key.includes(":") ? key.toLowerCase() : key));
}

export function channelSettings(settings: Settings, place: Place): ChannelSettings {
  return mergeDefined(channelKeys(settings, place).map((key) => settings.channels.get(key)));
}

/** One of these keys may mean this channel, but its name could not be looked up. */
export function mayBeNamed(settings: Settings, place: Place, keys: string[]): boolean {
  return !place.direct && place.channelName === undefined && keys.some((key) => isName(settings, key));
}
