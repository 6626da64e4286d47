import { configuredPolicies } from "../../agent/access/rules.js";
import type { Environment } from "../../config/environment.js";
import type { ChatPlatform } from "../../ports/chat-platform.js";
import type { Approvals, Finding } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import type { Settings } from "../../ports/settings.js";

export function checkPlatform(
  platform: ChatPlatform,
  { platforms }: Environment,
  settings: Settings | undefined,
  log: Log,
): AsyncIterable<Finding> | Finding[] {
  const config = platforms[platform.name];
  const isAlone = Object.keys(platforms).length === 1;
  return config ? platform.check(config, { settings, approvals: approvalsIn(settings), isAlone, log }) : [];
}

function approvalsIn(settings: Settings | undefined): Approvals {
  const policies = settings ? configuredPolicies(settings) : [];
  const channels = policies.flatMap((policy) => policy.channels);
  return {
    approvers: [...new Set(policies.flatMap((policy) => policy.approvers))],
    channels: [...new Map(channels.map((address) => [address.channel, address])).values()],
  };
}
