import { Agent } from "../agent/runtime/agent.js";
import { Attachments } from "../agent/turn/attachments.js";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import type { Backend } from "../ports/store.js";
import type { Shelves } from "../tools/mcp/credentials.js";
import type { ToolSource } from "../tools/source.js";
import { pause } from "../util/async.js";
import { createWebAdapter } from "../web/adapter.js";
import type { Parts } from "../web/http/health.js";
import { timelineChanges } from "../web/timeline.js";
import { transcriptChanges } from "../web/transcript/write.js";
import type { BotFolder } from "./bot-folder.js";
import { connectModels } from "./models.js";
import { connectPlatforms } from "./platforms.js";
import { sealBackend } from "./sign-ins.js";
import { openToolSources } from "./tool-sources.js";
import { servedWebhooks } from "./webhooks.js";

// The composition root. SDKs are imported only when configured, since each takes long to load.

/** Under the 30 s that Kubernetes allows between SIGTERM and SIGKILL. */
const DRAIN_MS = 25_000;

export interface StartOptions extends BotFolder {
  log: Log;
  /** The bot closes it when it stops. */
  backend: Backend;
  /** Where uploaded documents and sign-ins are kept, if not in that backend. */
  shelves?: Shelves;
  /** The real bot may be running beside it. */
  isTrial?: boolean;
  /** Instead of the chat platforms that the environment names. */
  adapters?: Adapter[];
  /** Beside those platforms. */
  extraAdapters?: Adapter[];
  /** Instead of the servers with these keys. */
  models?: Map<string, Model>;
  /** Instead of the MCP servers. */
  toolSource?: ToolSource;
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
  const { environment, settings, log } = options;
  const backend = sealBackend(options.backend, environment.keyring);
  /** What takes work in or does it. */
  const workers: Closer[] = [];
  /** What that work depends on. */
  const resources: Closer[] = [() => backend.close()];
  /** One that fails must not keep the rest open. */
  const attempt = async (close: Closer): Promise<unknown> => {
    try {
      return await close();
    } catch (error) {
      return log.warn({ err: error }, "could not close everything");
    }
  };

  let agent: Agent | undefined;
  let phase: ReturnType<Parts["phase"]> = "starting";

  async function stop(): Promise<void> {
    phase = "draining";
    const drained = new AbortController();
    void Promise.all(workers.splice(0).map(attempt)).then(() => drained.abort());
    if (await pause(DRAIN_MS, drained.signal)) {
      log.warn({}, "stopping with work unfinished; the next worker takes it up");
    }
    for (const close of resources.splice(0).reverse()) await attempt(close);
  }

  try {
    const servers = [...options.modelServers].filter(([key]) => !options.models?.has(key));
    const models = new Map([
      ...(await connectModels(new Map(servers), settings, log)),
      ...(options.models ?? []),
    ]);
    const modelName = (models.get(DEFAULT_MODEL) ?? [...models.values()][0])?.name;
    const web = !options.adapters && settings.http.api ? createWebAdapter() : undefined;
    const connected = options.adapters ? [] : await connectPlatforms(options, log);
    const adapters = options.adapters ?? [
      ...connected,
      ...(web ? [web] : []),
      ...(options.extraAdapters ?? []),
    ];
    const routes = connected.flatMap(({ route }) => route ?? []);
    const attachments = new Attachments(adapters, backend.store);
    const isTheBot = !options.isTrial && !options.adapters;
    const webhooks = isTheBot ? servedWebhooks(() => options, adapters, backend) : undefined;
    const sources = await openToolSources(options, options.shelves ?? backend.store, log, {
      backend,
      isTheBot,
    });
    resources.push(sources.close);
    const parts = { settings, backend, adapters, attachments, log };
    const tools = sources.toolboxFor(parts, options.toolSource);
    // With nothing to serve and no PORT, replicas on one machine need not fight over a port.
    const listens =
      !options.adapters &&
      (web || webhooks || sources.signIns || routes.length > 0 || environment.http.port !== undefined);
    const listener = listens
      ? await (await import("../web/http/index.js")).listen({
          ...sources,
          variables: environment.http,
          settings: settings.http,
          phase: () => phase,
          model: modelName,
          adapters,
          web,
          routes,
          webhooks,
          sweepProblem: () => agent?.sweepProblem,
          backend,
          log,
        })
      : undefined;
    // Among the resources, so that health checks are answered during a drain.
    if (listener) resources.push(listener.close);
    const observer = listener?.observer;
    const projections = [
      ...(web ? [transcriptChanges] : []),
      ...(settings.http.console ? [timelineChanges] : []),
    ];
    const started = new Agent({ ...parts, tools, models, observer, projections });
    agent = started;
    workers.push(() => started.stop(), ...adapters.map((adapter) => () => adapter.stop()));

    // Adapters first: resumed conversations need them, and new events can wait in their inboxes.
    await Promise.all(adapters.map((adapter) => adapter.start(started.intakeFor(adapter))));
    await started.start();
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
