import { join } from "node:path";
import { PLACE } from "../adapters/terminal/dialogue.js";
import { createTerminalAdapter } from "../adapters/terminal/index.js";
import { modelKeyOf } from "../agent/models/choice.js";
import { readBotFolder } from "../app/bot-folder.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import { logToFile } from "./log-file.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { tourFor } from "./tour.js";
import { startTrial } from "./trial.js";

const NO_MODEL_GREETING =
  "No model is set, so I understand only commands; `help` lists them. " +
  "To talk in your own words, put `OPENAI_API_KEY` in `.env`.";

export async function chat(folder: string): Promise<void> {
  const configured = await readBotFolder(folder, process.env);
  const { settings, modelServers, tools } = configured;
  const model = modelServers.get(modelKeyOf(settings, PLACE) ?? DEFAULT_MODEL);

  const log = logToFile(configured, "chat.log");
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
