import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { join } from "node:path";
import { Agent } from "./agent/agent.js";
import type { Adapter } from "./agent/ports/adapter.js";
import { messageOf, SetupError } from "./agent/ports/errors.js";
import type { Log } from "./agent/ports/log.js";
import type { Settings } from "./agent/ports/settings.js";
import type { Backend } from "./agent/ports/store.js";
import { channelSettings } from "./agent/rules/channels.js";
import { pause } from "./agent/waiting.js";
import type { Environment } from "./config/environment.js";
import type { Tool } from "./tools/define-tool.js";
import { createToolbox } from "./tools/toolbox.js";

// The composition root. SDKs are imported only when configured, since each takes long to load.

/** Under the 30 s that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

export interface BotOptions {
  environment: Environment;
  settings: Settings;
  tools: Tool[];
  log: Log;
  /** The bot closes it when it stops. */
  backend: Backend;
  /** Instead of the chat platforms that the environment names. */
  adapters?: Adapter[];
}

export interface Bot {
  /** Lets started writes end, hands the rest over, and closes everything. */
  stop(): Promise<void>;
}

export async function startBot(options: BotOptions): Promise<Bot> {
  const { environment, settings, tools, log, backend } = options;
  const closers: (() => Promise<unknown>)[] = [];

  async function stop(): Promise<void> {
    const drained = new AbortController();
    const closing = Promise.allSettled(closers.splice(0).map((close) => close())).then(() => drained.abort());
    if (await pause(DRAIN_MS, drained.signal))
      log.warn({}, "stopping with work unfinished; the next worker takes it up");
    else await closing;
    await backend.close();
  }

  try {
    const toolbox = createToolbox({ tools, settings, store: backend.store, log });
    const { idleTimeoutMs } = settings.model;
    const model =
      environment.model &&
      (await import("./model/index.js")).createModel({ ...environment.model, idleTimeoutMs, log });
    const { adapters, slackEvents } = options.adapters
      ? { adapters: options.adapters }
      : await createAdapters(options);
    const agent = new Agent({ settings, backend, tools: toolbox, model, adapters, log });
    closers.push(() => agent.stop());

    // Adapters first: resumed conversations need them, and new events can wait in their inboxes.
    closers.push(...adapters.map((adapter) => () => adapter.stop()));
    await Promise.all(adapters.map((adapter) => adapter.start(agent.intakeFor(adapter))));
    if (slackEvents) closers.push(await listen(slackEvents, environment.http, log));
    await agent.start();
    log.info(
      { platforms: adapters.map(({ platform }) => platform), store: backend.name, model: model?.name },
      "ready",
    );
    return { stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** `errand chat` has a store of its own, so that it never takes up a running bot's conversations. */
export type StoreUser = "bot" | "chat";

export const sqliteDirectory = (folder: string, user: StoreUser): string =>
  join(folder, "data", user === "chat" ? "chat" : "");

export async function openBackend(options: {
  folder: string;
  redisUrl: string | undefined;
  user: StoreUser;
  log: Log;
  readOnly?: boolean;
}): Promise<Backend> {
  const { folder, redisUrl: url, user, log, readOnly } = options;
  if (url) {
    const { openRedis } = await import("./store/redis/index.js");
    return openRedis({ url, log, readOnly, prefix: user === "chat" ? "errand-chat" : "errand" });
  }
  const { openSqlite } = await import("./store/sqlite/index.js");
  return openSqlite({ directory: sqliteDirectory(folder, user), log, readOnly });
}

async function createAdapters({
  environment,
  settings,
  log,
}: BotOptions): Promise<{ adapters: Adapter[]; slackEvents?: RequestListener }> {
  const slack =
    environment.slack &&
    (await import("./adapters/slack/index.js")).createSlackAdapter({ ...environment.slack, log });
  const discord =
    environment.discord &&
    (await import("./adapters/discord/index.js")).createDiscordAdapter({
      ...environment.discord,
      log,
      repliesInline: (place) => channelSettings(settings, place).replies === "inline",
    });
  const adapters: (Adapter | undefined)[] = [slack, discord];
  return {
    adapters: adapters.filter((adapter) => adapter !== undefined),
    slackEvents: slack?.requestListener,
  };
}

async function listen(
  slackEvents: RequestListener,
  { port, host }: Environment["http"],
  log: Log,
): Promise<() => Promise<unknown>> {
  const server = createServer((request, response) => {
    if (request.method === "POST" && request.url?.split("?")[0] === "/slack/events")
      slackEvents(request, response);
    else response.writeHead(404).end();
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new SetupError(
      `Cannot listen on ${host}:${port} (${messageOf(error)}). Set PORT or HOST to a free address.`,
    );
  }
  log.info({ address: server.address() }, "listening for Slack events at /slack/events");
  return () => once(server.close(), "close");
}
