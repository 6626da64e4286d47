import { mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { destination } from "pino";
import { PLACE } from "../adapters/terminal/dialogue.js";
import { createTerminalAdapter } from "../adapters/terminal/index.js";
import { modelKeyOf } from "../agent/models/choice.js";
import { messageOf, SetupError } from "../agent/ports/errors.js";
import { DEFAULT_MODEL } from "../agent/ports/settings.js";
import { readBotFolder } from "../bot-folder.js";
import { createLog } from "../config/log.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { tourFor } from "./tour.js";
import { startTrial } from "./trial.js";

const NO_MODEL_GREETING =
  "No model is set, so I understand only commands; `help` lists them. " +
  "To talk in your own words, put `OPENAI_API_KEY` in `.env`.";

export async function chat(folder: string): Promise<void> {
  const configured = await readBotFolder(folder, process.env);
  const { environment, settings, modelServers, tools } = configured;
  const { logLevel: level, secrets } = environment;
  const model = modelServers.get(modelKeyOf(settings, PLACE) ?? DEFAULT_MODEL);

  // Log lines would garble the chat, so they go to a file unless someone asks for them.
  const dest = level ? process.stderr.fd : openLogFile(join(folder, "data"));
  const log = createLog({ level, secrets, destination: destination({ dest, sync: true }) });
  surviveStrayRejections(log);

  const greeting = `Errand, with \`${model?.model}\`. Type \`help\` for commands, or \`quit\` to leave.`;
  const terminal = createTerminalAdapter({
    input: process.stdin,
    output: process.stdout,
    filesDirectory: join(folder, "data", "files"),
    ...(model
      ? { greeting: process.stdin.isTTY ? greeting : undefined }
      : { greeting: NO_MODEL_GREETING, suggestions: tourFor(tools) }),
  });
  const bot = await startTrial({ ...configured, log, adapters: [terminal] });
  await Promise.race([terminal.closed, stopRequested()]).finally(() => bot.stop());
}

function openLogFile(directory: string): number {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    return openSync(join(directory, "chat.log"), "w");
  } catch (error) {
    throw new SetupError(
      `Cannot write to ${directory} (${messageOf(error)}). Make it a folder that this user may write to.`,
    );
  }
}
