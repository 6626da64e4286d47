import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { destination } from "pino";
import { createTerminalAdapter } from "../adapters/terminal/index.js";
import { startBot } from "../bot.js";
import { readBotFolder } from "../bot-folder.js";
import { createLog } from "../config/log.js";
import { openBackend } from "../open-backend.js";
import { stopRequested, surviveStrayRejections } from "./signals.js";
import { tourFor } from "./tour.js";

const NO_MODEL_GREETING =
  "No model is set, so I understand only commands; `help` lists them. " +
  "To talk in your own words, put `OPENAI_API_KEY` in `.env`.";

export async function chat(folder: string): Promise<void> {
  const configured = await readBotFolder(folder, process.env);
  const { environment, tools } = configured;
  const { logLevel: level, secrets, redisUrl, model } = environment;

  // Log lines would garble the chat, so they go to a file unless someone asks for them.
  if (!level) mkdirSync(join(folder, "data"), { recursive: true, mode: 0o700 });
  const dest = level ? process.stderr.fd : join(folder, "data", "chat.log");
  const log = createLog({ level, secrets, destination: destination({ dest, append: false, sync: true }) });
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
  const backend = await openBackend({ folder, redisUrl, user: "chat", log });
  // On Redis, the running bot's sign-ins and uploaded documents serve here too.
  const shared = redisUrl
    ? await openBackend({ folder, redisUrl, user: "bot", log, readOnly: true })
    : undefined;
  const bot = await startBot({ ...configured, log, backend, shelves: shared?.store, adapters: [terminal] });
  await Promise.race([terminal.closed, stopRequested()]).finally(() =>
    bot.stop().then(() => shared?.close()),
  );
}
