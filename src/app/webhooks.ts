import { announce, raiseAlert } from "../agent/index.js";
import { setupError } from "../config/problems.js";
import { strandedWebhooks } from "../config/webhooks.js";
import type { Adapter } from "../ports/adapter.js";
import type { Backend } from "../ports/store.js";
import type { Webhooks } from "../web/webhooks/index.js";
import type { BotFolder } from "./bot-folder.js";

/** Refuses webhooks that would turn every sender away, or take alerts that cannot be posted. */
export function admitWebhooks({ webhooks }: BotFolder, adapters: Adapter[]): void {
  if (!webhooks) return;
  const platforms = adapters.map(({ platform }) => platform);
  const problems = [...webhooks.problems, ...strandedWebhooks(webhooks, platforms)];
  if (problems.length > 0) throw setupError(problems);
}

export function servedWebhooks(configured: () => BotFolder, backend: Backend): Webhooks {
  return {
    current: () => configured().webhooks?.usable ?? new Map(),
    announce: (alert, markdown) => announce(backend, alert, markdown),
    raise: (alert) => raiseAlert(backend, alert),
  };
}
