import type { StartOptions } from "../app/assembly.js";
import { openBackend, peekAtBackend } from "../app/open-backend.js";
import { type RunningBot, startBot } from "../app/start.js";

/** A bot to try things on, whose conversations are apart from a running bot's. */
export async function startTrial(options: Omit<StartOptions, "backend" | "shelves">): Promise<RunningBot> {
  const { folder, log } = options;
  const { redisUrl } = options.environment;
  const backend = await openBackend({ folder, redisUrl, user: "chat", log });
  // On Redis, the running bot's sign-ins and uploaded documents serve here too.
  const shared = redisUrl ? await peekAtBackend(folder, redisUrl, log) : undefined;
  const bot = await startBot({
    ...options,
    backend,
    shelves: shared?.store,
    isTrial: true,
    reloads: true,
  }).catch(async (error) => {
    await shared?.close();
    throw error;
  });
  return { ...bot, stop: () => bot.stop().finally(() => shared?.close()) };
}
