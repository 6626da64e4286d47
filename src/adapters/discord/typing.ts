import { setTimeout as sleep } from "node:timers/promises";
import { Routes } from "discord.js";
import { messageOf } from "../../ports/errors.js";
import type { Address } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { type Api, NO_WAITING } from "./api.js";
import type { Threads } from "./threads.js";

/** The indicator lasts 10 s, or until the bot's next message. Nothing else clears it. */
const RENEWAL_MS = 8000;

export async function showTyping(
  { api, threads, log }: { api: Api; threads: Threads; log: Log },
  to: Address,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    try {
      const { channelId } = await threads.destinationOf(to, NO_WAITING);
      if (!signal.aborted && api.hasSpareQuota()) {
        await api.call("post", Routes.channelTyping(channelId), NO_WAITING);
      }
    } catch (error) {
      log.debug({ error: messageOf(error) }, "Could not show typing on Discord");
    }
    await sleep(RENEWAL_MS, undefined, { signal, ref: false }).catch(() => {});
  }
}
