import type { Place } from "../../ports/events.js";
import { DEFAULT_MODEL, type Settings } from "../../ports/settings.js";
import { channelIdOf } from "../ids.js";
import { modelKeyOf } from "../models/choice.js";
import { refusePlace } from "./rules.js";

const ANYONE = { id: "", name: "", groups: [] };

/** Why the settings keep one channel's messages from a request in another, if they do. */
export function refuseToRead(settings: Settings, source: Place, from: Place): string | undefined {
  if (channelIdOf(source) === channelIdOf(from)) return undefined;
  if (refusePlace(settings, ANYONE, source))
    return "I'm not switched on in that channel, so I don't read it.";
  const model = modelKeyOf(settings, source);
  return model === DEFAULT_MODEL || (model !== undefined && model === modelKeyOf(settings, from))
    ? undefined
    : "Only its own model may read that channel. Ask me there.";
}
