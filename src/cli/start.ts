import { SetupError } from "../agent/ports/errors.js";
import { openBackend, startBot } from "../bot.js";
import { loadEnvironment } from "../config/environment.js";
import { createLog } from "../config/log.js";
import { loadSettings } from "../config/settings.js";
import { loadTools } from "../tools/load.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";

export async function start(folder: string): Promise<void> {
  const environment = loadEnvironment(folder, process.env);
  const settings = loadSettings(folder);
  if (!environment.slack && !environment.discord) {
    throw new SetupError(
      "No chat platform is set. Put SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or DISCORD_TOKEN, in .env. " +
        "To try Errand without one, run `errand chat`.",
    );
  }
  const log = createLog({ level: environment.logLevel, secrets: environment.secrets });
  surviveStrayRejections(log);
  if (!environment.model) log.warn({}, "no model is set, so only commands work; set OPENAI_API_KEY");

  const tools = await loadTools(folder);
  const backend = await openBackend({ folder, redisUrl: environment.redisUrl, user: "bot", log });
  const bot = await startBot({ environment, settings, tools, log, backend });
  await stopRequested();
  log.info({}, "stopping");
  await bot.stop();
}
