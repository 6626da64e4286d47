import { configuredPolicies } from "../../agent/access/rules.js";
import type { Environment } from "../../config/environment.js";
import type { Approvals, Finding } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { Settings } from "../../ports/settings.js";
import { failureFrom } from "./check.js";

export async function* checkSlack(
  { botToken, appToken, apiUrl }: NonNullable<Environment["slack"]>,
  settings: Settings | undefined,
  log: Log,
): AsyncGenerator<Finding> {
  const { SlackCheck } = await import("../../adapters/slack/check.js");
  const slack = new SlackCheck(apiUrl, log);
  try {
    yield* slack.botToken(botToken);
    yield* slack.approvals(botToken, approvalsIn(settings));
  } catch (error) {
    // The other token may be wrong too.
    yield failureFrom(error);
  }
  if (appToken) yield* slack.appToken(appToken, botToken);
}

export async function* checkDiscord(
  { token, apiUrl }: NonNullable<Environment["discord"]>,
  settings: Settings | undefined,
  hasSlack: boolean,
): AsyncGenerator<Finding> {
  const { DiscordCheck } = await import("../../adapters/discord/check.js");
  const discord = new DiscordCheck(token, apiUrl);
  const application = await discord.application();
  // A channel's name does not tell its platform.
  const listensToApps = [...(settings?.channels ?? [])].some(
    ([key, { listen }]) => listen?.length && (!hasSlack || /^\d+$/.test(key)),
  );
  // A list of channels is not enough: a stranger can give a channel any name.
  const { people, servers } = settings?.access.allow ?? {};
  const hasAllowList = !settings || Boolean(people || servers);
  yield* discord.settings(application, { listensToApps, hasAllowList });
  yield* discord.servers(application);
  yield* discord.approvals(approvalsIn(settings));
}

function approvalsIn(settings: Settings | undefined): Approvals {
  const policies = settings ? configuredPolicies(settings) : [];
  const channels = policies.flatMap((policy) => policy.channels);
  return {
    approvers: [...new Set(policies.flatMap((policy) => policy.approvers))],
    channels: [...new Map(channels.map((address) => [address.channel, address])).values()],
  };
}
