import { type Bot, type BotOptions, startBot } from "../app/start.js";
import { openBackend } from "../app/open-backend.js";

/** A bot to try things on, whose conversations are apart from a running bot's. */
export async function startTrial(options: Omit<BotOptions, "backend" | "shelves">): Promise<Bot> {
  const { folder, log } = options;
  const { redisUrl } = options.environment;
  const backend = await openBackend({ folder, redisUrl, user: "chat", log });
  // On Redis, the running bot's sign-ins and uploaded documents serve here too.
  const shared = redisUrl
    ? await openBackend({ folder, redisUrl, user: "bot", log, readOnly: true })
    : undefined;
  const bot = await startBot({ ...options, backend, shelves: shared?.store });
  return { ...bot, stop: () => bot.stop().then(() => shared?.close()) };
}
