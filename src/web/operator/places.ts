import type { Place } from "../../ports/events.js";
import { namesAt } from "../places.js";
import { WEB } from "../platform.js";

type Spot = Omit<Place, "workspace">;

export const iso = (at: number): string => new Date(at).toISOString();

/** `url` opens it in the platform's app. */
export function showPlace(spot: Spot, url?: string) {
  const { platform, channel, thread } = spot;
  return {
    platform,
    channel,
    thread,
    label: labelOf(spot),
    url,
    web: platform === WEB ? namesAt(spot) : undefined,
  };
}

export function labelOf({ direct, channelName, channel }: Spot): string {
  if (direct) return "DM";
  return channelName === undefined ? channel : `#${channelName}`;
}
