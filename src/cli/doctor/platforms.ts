import { configuredPolicies } from "../../agent/access/rules.js";
import { SILENT_LOG as log } from "../../config/log.js";
import type { ChatPlatform } from "../../ports/chat-platform.js";
import type { Approvals, Finding } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import { runCheck, unchecked } from "./check.js";
import type { Examination } from "./config.js";

export async function checkPlatform(platform: ChatPlatform, examination: Examination): Promise<Finding[]> {
  const { environmentFor, settings, tryCards, limitMs } = examination;
  const platforms = environmentFor(platform.name.toUpperCase())?.platforms;
  if (!platforms) return unchecked(".env");
  const config = platforms[platform.name];
  const isAlone = Object.keys(platforms).length === 1;
  const context = { settings, approvals: approvalsIn(settings), isAlone, tryCards, log };
  return config ? runCheck(() => platform.check(config, context), limitMs) : [];
}

function approvalsIn(settings: Settings | undefined): Approvals {
  const policies = settings ? configuredPolicies(settings) : [];
  const channels = [
    ...[...(settings?.webhooks.values() ?? [])].map(({ channel }) => ({
      ...channel,
      use: "webhook" as const,
    })),
    ...policies
      .flatMap((policy) => policy.channels)
      .map((channel) => ({ ...channel, use: "approval" as const })),
  ];
  return {
    approvers: [...new Set(policies.flatMap((policy) => policy.approvers))],
    channels: [...new Map(channels.map((address) => [address.channel, address])).values()],
  };
}
