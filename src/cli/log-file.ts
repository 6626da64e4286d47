import { mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { destination } from "pino";
import type { BotFolder } from "../app/bot-folder.js";
import { createLog } from "../config/log.js";
import { messageOf, SetupError } from "../ports/errors.js";
import type { Log } from "../ports/log.js";

/** Log lines would garble the screen, so they go to a file in `data/` unless someone asks for them. */
export function logToFile({ folder, environment }: BotFolder, name: string): Log {
  const { logLevel: level, secrets } = environment;
  const dest = level ? process.stderr.fd : open(join(folder, "data"), name);
  return createLog({ level, secrets, destination: destination({ dest, sync: true }) });
}

function open(directory: string, name: string): number {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    return openSync(join(directory, name), "w");
  } catch (error) {
    throw new SetupError(
      `Cannot write to ${directory} (${messageOf(error)}). Make it a folder that this user may write to.`,
    );
  }
}
