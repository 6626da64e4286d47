import { setFlagsFromString } from "node:v8";
import { readBotFolder } from "../app/bot-folder.js";
import { openBackend } from "../app/open-backend.js";
import { admitPlatforms } from "../app/platforms.js";
import { startBot } from "../app/start.js";
import { createLog } from "../config/log.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { suggestionsFor } from "./tour.js";

const NO_PLATFORM =
  "Put SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN, in .env. " +
  "To try Errand without one, run `errand chat` or `errand console`.";

export async function start(folder: string): Promise<void> {
  // A busy V8 lets the heap reach four times its live size before collecting. Twice is enough.
  setFlagsFromString("--heap-growing-percent=100");
  const configured = await readBotFolder(folder, process.env);
  const { environment, settings } = configured;
  admitPlatforms(configured, [], NO_PLATFORM);
  const log = createLog({ level: environment.logLevel, secrets: environment.secrets });
  surviveStrayRejections(log);
  if (!environment.model) {
    const where = settings.models.size > 0 ? " in channels that name none" : "";
    log.warn({}, `no model is set, so only commands work${where}; set OPENAI_API_KEY`);
  }

  const backend = await openBackend({ folder, redisUrl: environment.redisUrl, user: "bot", log });
  // Before "ready" is logged, since a supervisor may act on that at once.
  const stopping = stopRequested();
  const bot = await startBot({
    ...configured,
    log,
    backend,
    reloads: true,
    suggestions: suggestionsFor(configured),
  });
  await stopping;
  log.info({}, "stopping");
  await bot.stop();
}
