import type { Place } from "../../ports/events.js";
import { DEFAULT_MODEL, type ModelSettings, type Settings } from "../../ports/settings.js";
import { channelSettings, mayBeNamed } from "../access/channels.js";
import { type Shares, sharesOf } from "../memory/tokens.js";

/** Undefined if that depends on the channel's name, and the name could not be looked up. */
export function modelKeyOf(settings: Settings, place: Place): string | undefined {
  if (settings.models.size === 0) return DEFAULT_MODEL;
  const own = channelSettings(settings, place).model;
  const withModels = [...settings.channels].filter(([, { model }]) => model).map(([key]) => key);
  return own ?? (mayBeNamed(settings, place, withModels) ? undefined : DEFAULT_MODEL);
}

export function settingsOfModel({ model, models }: Settings, key = DEFAULT_MODEL): ModelSettings {
  return models.get(key) ?? model;
}

/** The shares of the context of this place's own model. */
export function sharesIn(settings: Settings, place: Place): Shares {
  return sharesOf(settingsOfModel(settings, modelKeyOf(settings, place)));
}
