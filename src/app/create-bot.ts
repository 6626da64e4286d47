import { resolve } from "node:path";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import type { Backend } from "../ports/store.js";
import type { Tool } from "../tools/define-tool.js";
import type { BotFolder } from "./bot-folder.js";
import { openBackend } from "./open-backend.js";

export interface BotOptions {
  /** The bot folder. The working directory by default. */
  folder?: string;
  /** `process.env` by default. The folder's `.env` is added to it. */
  env?: Record<string, string | undefined>;
  /** Instead of the folder's `errand.yaml`: the same keys, as YAML text or as an object. */
  settings?: string | object;
  /** Beside the folder's tools. */
  tools?: Tool[];
  /** Beside the platforms that the environment names. */
  adapters?: Adapter[];
  /** Instead of Redis or SQLite. The bot closes it when it stops, or fails to start. */
  backend?: Backend;
  /** Instead of the model that the environment names. */
  model?: Model;
  /** Instead of JSON lines on standard output. Errand blanks secrets only in its own log. */
  log?: Log;
}

export interface Bot {
  /** Resolves when the bot takes messages. After a rejection, nothing is left running. */
  start(): Promise<void>;
  /** Gives started writes up to 25 s to end, then closes everything. A stopped bot stays stopped. */
  stop(): Promise<void>;
}

const NO_PLATFORM = "Pass adapters, set Slack's or Discord's tokens, or turn on http.api.";

/** Reads and starts nothing until `start()`, and never handles signals or ends the process. */
export function createBot(options: BotOptions = {}): Bot {
  const folder = resolve(options.folder ?? "");
  let starting: Promise<Pick<Bot, "stop">> | undefined;
  let stopping: Promise<void> | undefined;
  return {
    async start() {
      if (stopping) throw new Error("This bot was stopped. Call createBot for a new one.");
      starting ??= launch(folder, options);
      await starting;
    },
    async stop() {
      stopping ??= Promise.resolve(starting).then(
        (running) => running?.stop(),
        // start() has reported that, and cleaned up.
        () => undefined,
      );
      await stopping;
    },
  };
}

async function launch(folder: string, options: BotOptions): Promise<Pick<Bot, "stop">> {
  const { env = process.env, adapters = [], model } = options;
  const [{ startBot }, { readBotFolder }, { createLog }, { admitPlatforms }] = await Promise.all([
    import("./start.js"),
    import("./bot-folder.js"),
    import("../config/log.js"),
    import("./platforms.js"),
  ]);
  let configured: BotFolder;
  try {
    configured = await readBotFolder(folder, env, options);
    admitPlatforms(configured, adapters, NO_PLATFORM);
  } catch (error) {
    await options.backend?.close();
    throw error;
  }
  const { logLevel: level, secrets, redisUrl } = configured.environment;
  const log = options.log ?? createLog({ level, secrets });
  const backend = options.backend ?? (await openBackend({ folder, redisUrl, user: "bot", log }));
  return startBot({
    ...configured,
    log,
    backend,
    models: model && new Map([[DEFAULT_MODEL, model]]),
    extraAdapters: adapters,
    reloads: true,
  });
}
