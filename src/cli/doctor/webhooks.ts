import { isIPv6 } from "node:net";
import { findWebhooks, strandedWebhooks } from "../../config/webhooks.js";
import { type Finding, failure, info, ok } from "../../ports/findings.js";
import { unchecked } from "./check.js";
import type { Examination } from "./config.js";

export async function checkWebhooks({ settings, env, environmentFor }: Examination): Promise<Finding[]> {
  if (!settings || settings.webhooks.size === 0) return [];
  const environment = environmentFor("PUBLIC_URL") && environmentFor("PORT");
  if (!environment) return unchecked(".env");

  const found = findWebhooks(settings, env);
  const platforms = Object.keys(environment.platforms);
  const { DEFAULT_PORT } = await import("../../web/http/index.js");
  const { publicUrl, http } = environment;
  const host = http.host && !["0.0.0.0", "::"].includes(http.host) ? http.host : "localhost";
  const base = publicUrl ?? `http://${isIPv6(host) ? `[${host}]` : host}:${http.port ?? DEFAULT_PORT}`;
  const findings = [...found.usable.values()].map(({ name, channel }) => {
    const message = `POST ${base}/webhooks/${name} posts to ${channel.channel} on ${channel.platform}.`;
    return platforms.includes(channel.platform) ? ok(message) : info(message);
  });
  const problems = [...found.problems, ...strandedWebhooks(found, platforms)].map(failure);
  const advice = "Senders on other machines need an https:// proxy in front. Set PUBLIC_URL to its address.";
  return [...problems, ...findings, ...(publicUrl ? [] : [info(advice)])];
}
