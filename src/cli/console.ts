import { randomBytes } from "node:crypto";
import { readBotFolder } from "../app/bot-folder.js";
import { createLog } from "../config/log.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { startTrial } from "./trial.js";

/** The console alone, on loopback and on the chat's store, so that it needs no setting and disturbs no bot. */
export async function serveConsole(folder: string): Promise<void> {
  const configured = await readBotFolder(folder, process.env);
  const { http, logLevel: level = "warn", secrets } = configured.environment;
  const token = http.token ?? randomBytes(18).toString("hex");
  const log = createLog({ level, secrets: [...secrets, token] });
  surviveStrayRejections(log);

  const bot = await startTrial({
    ...configured,
    environment: {
      ...configured.environment,
      platforms: {},
      http: { port: http.port, token },
    },
    settings: { ...configured.settings, http: { api: true, console: true, hosts: [] } },
    log,
  });
  console.log(
    `Open ${bot.url} and sign in with ${http.token ? "ERRAND_API_TOKEN" : token}\nCtrl-C stops it.`,
  );
  await stopRequested();
  await bot.stop();
}
