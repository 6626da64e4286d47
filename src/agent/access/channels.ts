import type { Place } from "../../ports/events.js";
import type { ChannelSettings, Settings } from "../../ports/settings.js";
import { WEB, WEB_NAME, WEB_PREFIX } from "../../ports/web.js";
import { mergeDefined } from "../../util/globs.js";

/** For the web conversations that are in no channel. */
const WEB_DEFAULT = `${WEB_PREFIX}default`;

const isName = (key: string): boolean =>
  key !== "dm" && !key.startsWith(WEB_PREFIX) && !/^([A-Z][A-Z0-9]+|\d{15,})$/.test(key);

/** The keys by which settings can refer to this place, least specific first. */
export function channelKeys(place: Place): string[] {
  // A caller can name any channel, so it gets only what was meant for the web.
  if (place.platform === WEB) {
    return [WEB_NAME.test(place.channel.slice(WEB_PREFIX.length)) ? place.channel : WEB_DEFAULT];
  }
  const name = place.channelName?.toLowerCase();
  // A channel that is called "dm", or named like another channel's id, must not get those settings.
  const nameKey = name !== undefined && isName(name) ? name : undefined;
  return [place.direct ? "dm" : nameKey, place.parentChannel, place.channel].filter(
    (key) => key !== undefined,
  );
}

export function channelSettings(settings: Settings, place: Place): ChannelSettings {
  return mergeDefined(channelKeys(place).map((key) => settings.channels.get(key)));
}

/** One of these keys may mean this channel, but its name could not be looked up. */
export function mayBeNamed(place: Place, keys: string[]): boolean {
  return !place.direct && place.channelName === undefined && keys.some(isName);
}
