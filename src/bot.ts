import type { RequestListener } from "node:http";
import { createWebAdapter, type WebAdapter } from "./adapters/web/index.js";
import { Agent } from "./agent/agent.js";
import { Attachments } from "./agent/attachments.js";
import { postEvent } from "./agent/intake.js";
import type { Adapter } from "./agent/ports/adapter.js";
import type { Log } from "./agent/ports/log.js";
import type { Model } from "./agent/ports/model.js";
import type { Backend, Store } from "./agent/ports/store.js";
import type { Toolbox } from "./agent/ports/tools.js";
import { channelSettings } from "./agent/rules/channels.js";
import { pause } from "./agent/waiting.js";
import type { BotFolder } from "./bot-folder.js";
import type { Parts } from "./http/health.js";
import { openKnowledge } from "./knowledge/index.js";
import { loadSkills } from "./skills/index.js";
import { builtinTools } from "./tools/builtin/index.js";
import { createToolbox } from "./tools/toolbox.js";

// The composition root. SDKs are imported only when configured, since each takes long to load.

/** Under the 30 s that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

export interface BotOptions extends BotFolder {
  log: Log;
  /** The bot closes it when it stops. */
  backend: Backend;
  /** Where uploaded documents and sign-ins are kept, if not in that backend. */
  shelves?: Pick<Store, "shelf">;
  /** Instead of the chat platforms that the environment names. */
  adapters?: Adapter[];
  /** Beside those platforms. */
  extraAdapters?: Adapter[];
  /** Instead of the model that the environment names. */
  model?: Model;
}

export interface Bot {
  /** Where it listens, if it does. */
  url?: string;
  /** Lets started writes end, hands the rest over, and closes everything. */
  stop(): Promise<void>;
  /** Resolves once every document can be found. Until then, a search may answer from only some. */
  indexed(): Promise<unknown>;
}

type Closer = () => Promise<unknown>;

export async function startBot(options: BotOptions): Promise<Bot> {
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
    const { idleTimeoutMs } = settings.model;
    const model =
      options.model ??
      (environment.model &&
        (await import("./model/index.js")).createModel({ ...environment.model, idleTimeoutMs, log }));
    const { adapters, web, slackEvents } = options.adapters
      ? { adapters: options.adapters }
      : await createAdapters(options);
    const attachments = new Attachments(adapters);
    const { tools, ...sources } = await openToolbox(options, adapters, attachments, resources);
    // With nothing to serve and no PORT, replicas on one machine need not fight over a port.
    const listens = !options.adapters && (web || slackEvents || environment.http.port !== undefined);
    const listener = listens
      ? await (await import("./http/index.js")).listen({
          ...sources,
          variables: environment.http,
          settings: settings.http,
          phase: () => phase,
          model: model?.name,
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
    const agent = new Agent({ settings, backend, tools, model, adapters, attachments, log, observer });
    workers.push(() => agent.stop(), ...adapters.map((adapter) => () => adapter.stop()));

    // Adapters first: resumed conversations need them, and new events can wait in their inboxes.
    await Promise.all(adapters.map((adapter) => adapter.start(agent.intakeFor(adapter))));
    await agent.start();
    phase = "running";
    log.info(
      { platforms: adapters.map(({ platform }) => platform), store: backend.name, model: model?.name },
      "ready",
    );
    return { url: listener?.url, stop, indexed: () => sources.knowledge.indexed() };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function openToolbox(
  options: BotOptions,
  adapters: Adapter[],
  attachments: Attachments,
  resources: Closer[],
): Promise<{ tools: Toolbox } & Pick<Parts, "mcp" | "knowledge" | "skills">> {
  const {
    folder,
    environment,
    settings,
    tools,
    mcpServers: servers,
    log,
    backend,
    shelves = backend.store,
  } = options;
  const { store } = backend;

  const knowledge = openKnowledge({
    folder,
    settings,
    log,
    shelf: shelves.shelf("documents"),
    embeddings: environment.embeddings,
  });
  resources.push(() => knowledge.close());

  const mcp = servers.length > 0 ? await import("./tools/mcp/index.js") : undefined;
  const redisShelf = environment.redisUrl ? shelves.shelf("mcp") : undefined;
  const source = mcp?.connectMcp({
    servers,
    folder,
    log,
    credentials: mcp.openCredentials(folder, redisShelf),
  });
  if (source) resources.push(() => source.close());

  const library = loadSkills(folder, log);
  const skills = library.list().map((skill) => ({ ...skill, body: library.body(skill.name) ?? "" }));
  const builtins = builtinTools({
    settings,
    store,
    adapters,
    attachments,
    knowledge,
    skills,
    readSkillFile: library.readFile,
    post: (conversationId, key, event) => postEvent(backend, conversationId, key, event),
  });
  const toolbox = createToolbox({ tools, builtins, source, skills, settings, store, log });
  return { tools: toolbox, mcp: source, knowledge, skills: library };
}

async function createAdapters({
  environment,
  settings,
  log,
  extraAdapters = [],
}: BotOptions): Promise<{ adapters: Adapter[]; web?: WebAdapter; slackEvents?: RequestListener }> {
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
  const web = settings.http.api ? createWebAdapter() : undefined;
  const adapters: (Adapter | undefined)[] = [slack, discord, web, ...extraAdapters];
  return {
    adapters: adapters.filter((adapter) => adapter !== undefined),
    web,
    slackEvents: slack?.requestListener,
  };
}
