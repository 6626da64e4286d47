import { CHAT_PLATFORMS } from "../adapters/platforms.js";
import { channelSettings } from "../agent/access/channels.js";
import { refuseToRead } from "../agent/access/reading.js";
import { configuredPolicies, groupCandidates } from "../agent/access/rules.js";
import { ownPlatformOf } from "../config/ids.js";
import { setupError } from "../config/problems.js";
import type { Adapter } from "../ports/adapter.js";
import type { ConnectContext, ConnectedAdapter } from "../ports/chat-platform.js";
import { SetupError } from "../ports/errors.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import { WEB } from "../web/platform.js";
import type { BotFolder } from "./bot-folder.js";

/** The chat platforms that the environment switches on. Each loads its SDK only now, since that takes long. */
export function connectPlatforms(current: () => BotFolder, log: Log): Promise<ConnectedAdapter[]> {
  const { environment } = current();
  const context: ConnectContext = {
    log,
    settingsOf: (place) => channelSettings(current().settings, place),
    refuseToRead: (source, from) => refuseToRead(current().settings, source, from),
    greeting: () => current().settings.greeting,
  };
  const wanted = CHAT_PLATFORMS.filter(({ name }) => environment.platforms[name]);
  return Promise.all(wanted.map(({ name, connect }) => connect(environment.platforms[name], context)));
}

/** A message for each id in the settings whose platform this bot does not have. It would match nobody. */
export function strayIds(settings: Settings): string[] {
  const channels = configuredPolicies(settings).flatMap((policy) =>
    policy.channels.map(({ channel }) => channel),
  );
  const experts = [...settings.channels.values()].flatMap(({ expert }) => expert ?? []);
  return [...new Set([...groupCandidates(settings), ...channels, ...experts])].flatMap((id) => {
    const platform = ownPlatformOf(id);
    if (platform === undefined || settings.platforms.has(platform)) return [];
    return `The settings name ${id}, but there is no platform "${platform}". Correct the id, or pass that adapter to createBot.`;
  });
}

/** Adds a program's own adapters to the settings' platforms, and refuses a set that cannot work. */
export function admitPlatforms(
  { environment, settings }: BotFolder,
  adapters: Adapter[],
  ifNone: string,
): void {
  const own = adapters.map(({ platform }) => platform);
  const names = [...Object.keys(environment.platforms), ...(settings.http.api ? [WEB] : []), ...own];
  if (names.length === 0) throw new SetupError(`No chat platform is set. ${ifNone}`);
  const doubled = names.find((name, index) => names.indexOf(name) !== index);
  if (doubled !== undefined) {
    throw new SetupError(`Two adapters have the platform "${doubled}". Give yours another name.`);
  }
  for (const name of own) if (!settings.platforms.has(name)) settings.platforms.set(name, { name });
  const problems = strayIds(settings);
  if (problems.length > 0) throw setupError(problems);
}
