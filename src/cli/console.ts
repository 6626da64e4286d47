import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBotFolder } from "../app/bot-folder.js";
import { sqliteDirectory } from "../app/open-backend.js";
import { createLog } from "../config/log.js";
import { messageOf, SetupError } from "../ports/errors.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { suggestionsFor } from "./tour.js";
import { startTrial } from "./trial.js";

/** The console alone, on loopback and on the chat's store, so that it needs no setting and disturbs no bot. */
export async function serveConsole(folder: string): Promise<void> {
  const configured = await readBotFolder(folder, process.env);
  const { http, logLevel: level = "warn", secrets } = configured.environment;
  const token = http.token ?? ownToken(folder);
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
    suggestions: suggestionsFor(configured),
    log,
  });
  // A browser sends no fragment to any server.
  const how = http.token
    ? "ERRAND_API_TOKEN"
    : `${token}\nOr follow this link, which signs in: ${bot.url}#token=${token}`;
  console.log(`Open ${bot.url} and sign in with ${how}\nCtrl-C stops it.`);
  await stopRequested();
  await bot.stop();
}

/** It is kept, so that links and open tabs outlast a restart. */
function ownToken(folder: string): string {
  const directory = sqliteDirectory(folder, "chat");
  const path = join(directory, "console-token");
  try {
    const kept = existsSync(path) ? readFileSync(path, "utf8").trim() : "";
    if (/^[0-9a-f]{48}$/.test(kept)) return kept;
    const token = randomBytes(24).toString("hex");
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileSync(path, `${token}\n`, { mode: 0o600 });
    return token;
  } catch (error) {
    throw new SetupError(
      `Cannot keep a token in ${path} (${messageOf(error)}). Let this user write there, or set ERRAND_API_TOKEN.`,
    );
  }
}
