import type { RequestListener } from "node:http";
import { channelSettings } from "../agent/access/channels.js";
import { Agent } from "../agent/runtime/agent.js";
import { Attachments } from "../agent/turn/attachments.js";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import type { Backend, Store } from "../ports/store.js";
import { pause } from "../util/async.js";
import { createWebAdapter, type WebAdapter } from "../web/adapter.js";
import type { Parts } from "../web/http/health.js";
import type { BotFolder } from "./bot-folder.js";
import { connectModels } from "./models.js";
import { openToolSources } from "./tool-sources.js";

// The composition root. SDKs are imported only when configured, since each takes long to load.

/** Under the 30 s that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

export interface StartOptions extends BotFolder {
  log: Log;
  /** The bot closes it when it stops. */
  backend: Backend;
  /** Where uploaded documents and sign-ins are kept, if not in that backend. */
  shelves?: Pick<Store, "shelf">;
  /** Instead of the chat platforms that the environment names. */
  adapters?: Adapter[];
  /** Beside those platforms. */
  extraAdapters?: Adapter[];
  /** Instead of the servers with these keys. */
  models?: Map<string, Model>;
}

export interface RunningBot {
  /** Where it listens, if it does. */
  url?: string;
  /** Lets started writes end, hands the rest over, and closes everything. */
  stop(): Promise<void>;
  /** Resolves once every document can be found. Until then, a search may answer from only some. */
  indexed(): Promise<unknown>;
}

type Closer = () => Promise<unknown>;

export async function startBot(options: StartOptions): Promise<RunningBot> {
  const { environment, settings, log, backend } = options;
  /** What takes work in or does it. */
  const workers: Closer[] = [];
  /** What that work depends on. */
  const resources: Closer[] = [() => backend.close()];
  const closeAll = (closers: Closer[]): Promise<unknown> =>
    Promise.allSettled(closers.splice(0).map((close) => close()));

  let phase: ReturnType<Parts["phase"]> = "starting";

  async function stop(): Promise<void> {
    phase = "draining";
    const drained = new AbortController();
    void closeAll(workers).then(() => drained.abort());
    if (await pause(DRAIN_MS, drained.signal)) {
      log.warn({}, "stopping with work unfinished; the next worker takes it up");
    }
    for (const close of resources.splice(0).reverse()) await close();
  }

  try {
    const servers = [...options.modelServers].filter(([key]) => !options.models?.has(key));
    const models = new Map([
      ...(await connectModels(new Map(servers), settings, log)),
      ...(options.models ?? []),
    ]);
    const modelName = (models.get(DEFAULT_MODEL) ?? [...models.values()][0])?.name;
    const { adapters, web, slackEvents } = options.adapters
      ? { adapters: options.adapters }
      : await createAdapters(options);
    const attachments = new Attachments(adapters);
    const sources = await openToolSources(options, options.shelves ?? backend.store, log);
    resources.push(sources.close);
    const tools = sources.toolboxFor({ settings, backend, adapters, attachments });
    // With nothing to serve and no PORT, replicas on one machine need not fight over a port.
    const listens = !options.adapters && (web || slackEvents || environment.http.port !== undefined);
    const listener = listens
      ? await (await import("../web/http/index.js")).listen({
          ...sources,
          variables: environment.http,
          settings: settings.http,
          phase: () => phase,
          model: modelName,
          adapters,
          web,
          slackEvents,
          backend,
          log,
        })
      : undefined;
    // Among the resources, so that health checks are answered during a drain.
    if (listener) resources.push(listener.close);
    const observer = listener?.observer;
    const agent = new Agent({ settings, backend, tools, models, adapters, attachments, log, observer });
    workers.push(() => agent.stop(), ...adapters.map((adapter) => () => adapter.stop()));

    // Adapters first: resumed conversations need them, and new events can wait in their inboxes.
    await Promise.all(adapters.map((adapter) => adapter.start(agent.intakeFor(adapter))));
    await agent.start();
    phase = "running";
    log.info(
      { platforms: adapters.map(({ platform }) => platform), store: backend.name, model: modelName },
      "ready",
    );
    return { url: listener?.url, stop, indexed: () => sources.knowledge.indexed() };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function createAdapters({
  environment,
  settings,
  log,
  extraAdapters = [],
}: StartOptions): Promise<{ adapters: Adapter[]; web?: WebAdapter; slackEvents?: RequestListener }> {
  const slack =
    environment.slack &&
    (await import("../adapters/slack/index.js")).createSlackAdapter({ ...environment.slack, log });
  const discord =
    environment.discord &&
    (await import("../adapters/discord/index.js")).createDiscordAdapter({
      ...environment.discord,
      log,
      repliesInline: (place) => channelSettings(settings, place).replies === "inline",
    });
  const web = settings.http.api ? createWebAdapter() : undefined;
  const adapters: (Adapter | undefined)[] = [slack, discord, web, ...extraAdapters];
  return {
    adapters: adapters.filter((adapter) => adapter !== undefined),
    web,
    slackEvents: slack?.requestListener,
  };
}
