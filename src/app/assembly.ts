import { Agent, type Configuration } from "../agent/runtime/agent.js";
import { Attachments } from "../agent/turn/attachments.js";
import { isPerUser } from "../config/accounts.js";
import type { Adapter } from "../ports/adapter.js";
import type { ConnectedAdapter } from "../ports/chat-platform.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import { DEFAULT_MODEL } from "../ports/settings.js";
import type { Backend } from "../ports/store.js";
import type { Toolbox } from "../ports/tools.js";
import type { Shelves } from "../tools/mcp/credentials.js";
import type { ToolSource } from "../tools/source.js";
import { createWebAdapter, type WebAdapter } from "../web/adapter.js";
import type { Listener } from "../web/http/index.js";
import type { Parts } from "../web/operator/health/parts.js";
import { operatorChanges } from "../web/operator/projection.js";
import { transcriptChanges } from "../web/transcript/write.js";
import type { BotFolder } from "./bot-folder.js";
import { connectModels } from "./models.js";
import { admitPlatforms, connectPlatforms } from "./platforms.js";
import { LiveToolbox } from "./reload/live-toolbox.js";
import { Watcher } from "./reload/watcher.js";
import { openToolSources, type ToolSources } from "./tool-sources.js";
import { admitWebhooks, servedWebhooks } from "./webhooks.js";

// The composition root. SDKs are imported only when configured, since each takes long to load.

export interface StartOptions extends BotFolder {
  log: Log;
  /** The bot closes it when it stops. */
  backend: Backend;
  /** Where uploaded documents and sign-ins are kept, if not in that backend. */
  shelves?: Shelves;
  /** The real bot may be running beside it. */
  isTrial?: boolean;
  /** It applies the folder's files again whenever they are saved. */
  reloads?: boolean;
  /** Instead of the chat platforms that the environment names. */
  adapters?: Adapter[];
  /** Beside those platforms. */
  extraAdapters?: Adapter[];
  /** Instead of the servers with these keys. */
  models?: Map<string, Model>;
  /** What the console offers to a newcomer. */
  suggestions?: WebAdapter["suggestions"];
  /** Instead of the MCP servers. */
  toolSource?: ToolSource;
}

export type Closer = () => Promise<unknown>;

/** A bot's parts. The store, the connections and the agent last; what the settings shape is made anew at a reload. */
export class Assembly {
  agent!: Agent;
  sources!: ToolSources;
  adapters: Adapter[] = [];
  #configured: BotFolder;
  #connected: ConnectedAdapter[] = [];
  #models = new Map<string, Model>();
  #attachments!: Attachments;
  #tools!: LiveToolbox;
  #watcher: Watcher | undefined;
  #web: WebAdapter | undefined;
  #listener: Listener | undefined;

  private constructor(
    private readonly options: StartOptions,
    private readonly phase: Parts["phase"],
  ) {
    this.#configured = options;
  }

  /** What it opens is added to `resources` at once, so that a failure halfway leaves nothing open. */
  static async of(options: StartOptions, phase: Parts["phase"], resources: Closer[]): Promise<Assembly> {
    const assembly = new Assembly(options, phase);
    await assembly.#open(resources);
    return assembly;
  }

  get url(): string | undefined {
    return this.#listener?.url;
  }

  get modelName(): string | undefined {
    return (this.#models.get(DEFAULT_MODEL) ?? [...this.#models.values()][0])?.name;
  }

  /** Gives the way to stop. */
  watch(): Closer {
    const stopping = new AbortController();
    const watching = this.#watcher?.watch(
      {
        read: async (changed) => (await this.#configured.origin?.readAgain(changed)) ?? this.#configured,
        apply: (read) => this.#reload(read),
        secrets: () => this.options.environment.secrets,
      },
      stopping.signal,
    );
    return async () => {
      stopping.abort();
      await watching;
    };
  }

  /** A trial beside it must not take its callbacks or its alerts. */
  get #isTheBot(): boolean {
    return !this.options.isTrial && !this.options.adapters;
  }

  async #open(resources: Closer[]): Promise<void> {
    const { options } = this;
    const { folder, origin, backend, log, extraAdapters = [] } = options;
    this.#models = await this.#modelsFor(options);
    if (!options.adapters) this.#connected = await connectPlatforms(() => this.#configured, log);
    this.adapters = options.adapters ?? [...this.#connected, ...extraAdapters];
    if (this.#isTheBot) admitWebhooks(options, this.adapters);
    this.#attachments = new Attachments(this.adapters, backend.store);
    this.#watcher = origin && (await Watcher.of(folder, origin.files, log));
    this.sources = await openToolSources(options, options.shelves ?? backend.store, log, {
      backend,
      isTheBot: this.#isTheBot,
    });
    resources.push(this.sources.close);
    this.#tools = new LiveToolbox(this.#toolboxFor(options, this.sources));
    // Among the resources, so that health checks are answered during a drain.
    resources.push(async () => this.#listener?.close());
    await this.#serve(options);
    this.agent = new Agent({
      ...this.#configuration(),
      backend,
      tools: this.#tools,
      attachments: this.#attachments,
      log,
    });
  }

  /** All that can fail comes first. */
  async #reload(read: BotFolder): Promise<void> {
    const { environment, settings, isTrial, extraAdapters = [], log } = this.options;
    environment.secrets.push(
      ...read.environment.secrets.filter((secret) => !environment.secrets.includes(secret)),
    );
    // What a trial serves is its command's choice.
    const next = {
      ...read,
      environment,
      settings: isTrial ? { ...read.settings, http: settings.http } : read.settings,
    };
    if (this.#isTheBot) {
      admitPlatforms(
        next,
        extraAdapters,
        "Turn http.api back on, or restart Errand with a platform's tokens.",
      );
      admitWebhooks(next, this.adapters);
    }
    const [models, toolset] = await Promise.all([this.#modelsFor(next), this.sources.prepare(next)]);
    const toolbox = this.#toolboxFor(next, toolset);
    const hadWeb = this.#web !== undefined;
    await this.#serve(next);

    this.#configured = next;
    this.#models = models;
    const closeFormerServers = toolset.adopt();
    this.agent.reconfigure(this.#configuration());
    this.#tools
      .replace(toolbox)
      .then(closeFormerServers)
      .catch((err: unknown) => log.warn({ err }, "could not close a former MCP server"));
    if (!hadWeb) await this.#web?.start(this.agent.intakeFor(this.#web));
  }

  #configuration(): Configuration {
    const { settings } = this.#configured;
    const projections = [
      ...(this.#web ? [transcriptChanges] : []),
      ...(settings.http.console ? [operatorChanges] : []),
    ];
    return {
      settings,
      models: this.#models,
      adapters: this.adapters,
      observer: this.#listener?.observer,
      projections,
    };
  }

  async #modelsFor({ modelServers, settings }: BotFolder): Promise<Map<string, Model>> {
    const { models: given = new Map<string, Model>(), log } = this.options;
    const servers = [...modelServers].filter(([key]) => !given.has(key));
    return new Map([...(await connectModels(new Map(servers), settings, log)), ...given]);
  }

  #toolboxFor({ settings }: BotFolder, { toolboxFor }: Pick<ToolSources, "toolboxFor">): Toolbox {
    const { backend, toolSource } = this.options;
    return toolboxFor(
      { settings, backend, adapters: this.adapters, attachments: this.#attachments },
      toolSource,
    );
  }

  /** Has the listener serve what these settings call for. */
  async #serve({ settings, mcpServers }: BotFolder): Promise<void> {
    const { environment, backend, log, adapters: instead } = this.options;
    const web = settings.http.api ? (this.#web ?? createWebAdapter(this.options.suggestions)) : undefined;
    const routes = this.#connected.flatMap(({ route }) => route ?? []);
    const hasWebhooks = this.#isTheBot && settings.webhooks.size > 0;
    const signIns = mcpServers.some(isPerUser) ? this.sources.mcp?.signIns : undefined;
    // With nothing to serve and no PORT, replicas on one machine need not fight over a port.
    const isNeeded =
      web || hasWebhooks || signIns || routes.length > 0 || environment.http.port !== undefined;
    if (instead || !(isNeeded || this.#listener)) return;

    const served = {
      settings: settings.http,
      web,
      signIns,
      webhooks: hasWebhooks ? servedWebhooks(() => this.#configured, backend) : undefined,
    };
    if (this.#listener) await this.#listener.serve(served);
    else {
      const { listen } = await import("../web/http/index.js");
      this.#listener = await listen(this.#parts(), { variables: environment.http, routes, log }, served);
    }
    if (web && !this.#web) this.adapters.push(web);
    this.#web ??= web;
  }

  #parts(): Parts {
    const assembly = this;
    return {
      phase: this.phase,
      adapters: this.adapters,
      backend: this.options.backend,
      knowledge: this.sources.knowledge,
      sweepProblem: () => this.agent?.sweepProblem,
      settings: () => this.#watcher?.status,
      onReload: (listener) => this.#watcher?.onReload(listener),
      models: () => [...this.#models].map(([key, { name }]) => ({ key, name })),
      get model() {
        return assembly.modelName;
      },
      get mcp() {
        return assembly.sources.mcp;
      },
      get skills() {
        return assembly.sources.skills;
      },
    };
  }
}
