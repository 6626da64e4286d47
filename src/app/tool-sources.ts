import { postEvent } from "../agent/runtime/append.js";
import type { Attachments } from "../agent/turn/attachments.js";
import { SILENT_LOG } from "../config/log.js";
import type { McpServerConfig } from "../config/mcp.js";
import { setupError } from "../config/problems.js";
import { openKnowledge } from "../knowledge/index.js";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import type { Backend } from "../ports/store.js";
import type { Toolbox } from "../ports/tools.js";
import { loadSkills, type Skills } from "../skills/index.js";
import { builtinTools } from "../tools/builtin/index.js";
import { openCredentials, type Shelves } from "../tools/mcp/credentials.js";
import type { McpSource } from "../tools/mcp/index.js";
import type { ToolSource } from "../tools/source.js";
import { createToolbox } from "../tools/toolbox.js";
import type { Parts } from "../web/operator/health/parts.js";
import type { BotFolder } from "./bot-folder.js";
import { checkSignIns } from "./sign-ins.js";

/** The tools and skills of one version of the bot folder. */
interface Toolset {
  toolboxFor(
    agent: { settings: Settings; backend: Backend; adapters: Adapter[]; attachments: Attachments },
    instead?: ToolSource,
  ): Toolbox;
  /** Starts its new MCP servers. Gives the way to close those that it no longer has. */
  adopt(): () => Promise<void> | undefined;
}

/** What a bot folder's tools draw on. It is slow to open, and can serve several agents. */
export interface ToolSources extends Pick<Parts, "knowledge" | "skills"> {
  readonly mcp: McpSource | undefined;
  toolboxFor: Toolset["toolboxFor"];
  /** Checks a later version of the bot folder, and changes nothing yet. */
  prepare(next: BotFolder): Promise<Toolset>;
  /** Resolves once each tool server has been tried, and every document can be found. */
  ready(): Promise<unknown>;
  close(): Promise<void>;
}

/** The one agent that they serve, if there is only one. */
interface Host {
  backend: Backend;
  /** A trial beside it must not take its callbacks, nor seal its sign-ins with a key that it may lack. */
  isTheBot: boolean;
}

/** `shelves` holds uploaded documents and, on Redis, sign-ins. */
export async function openToolSources(
  first: BotFolder,
  shelves: Shelves,
  log: Log,
  host?: Host,
): Promise<ToolSources> {
  const { folder, environment } = first;
  let source: McpSource | undefined;
  let stopTending: (() => Promise<void>) | undefined;

  async function connect(servers: McpServerConfig[]): Promise<McpSource> {
    const { connectMcp } = await import("../tools/mcp/index.js");
    const credentials = openCredentials(folder, environment, shelves);
    stopTending = await checkSignIns(credentials, { servers, tends: host?.isTheBot ?? false, log });
    return connectMcp({
      servers: [],
      folder,
      log,
      credentials,
      publicUrl: host?.isTheBot ? environment.publicUrl : undefined,
      post: host && ((conversationId, key, event) => postEvent(host.backend, conversationId, key, event)),
    });
  }

  function toolsetOf({ settings, tools, mcpServers }: BotFolder, library: Skills): Toolset {
    const skills = library.list().map((skill) => ({ ...skill, body: library.body(skill.name) ?? "" }));
    return {
      toolboxFor({ settings, backend, adapters, attachments }, instead) {
        const { store } = backend;
        const builtins = builtinTools({
          settings,
          store,
          adapters,
          attachments,
          knowledge,
          skills,
          proxies: environment.proxies,
          readSkillFile: library.readFile,
          post: (conversationId, key, event) => postEvent(backend, conversationId, key, event),
        });
        return createToolbox({
          tools,
          builtins,
          source: instead ?? source,
          skills,
          settings,
          store,
          attachments,
          log,
        });
      },
      adopt() {
        inUse = { settings, library };
        return source?.update(mcpServers) ?? (() => undefined);
      },
    };
  }

  let inUse = { settings: first.settings, library: loadSkills(folder, log) };
  if (first.mcpServers.length > 0) source = await connect(first.mcpServers);
  const knowledge = openKnowledge({
    folder,
    get settings() {
      return inUse.settings;
    },
    log,
    shelf: shelves.shelf("documents"),
    embeddings: environment.embeddings,
  });
  const { toolboxFor, adopt } = toolsetOf(first, inUse.library);
  adopt();

  return {
    get mcp() {
      return source;
    },
    get skills() {
      return inUse.library;
    },
    knowledge,
    toolboxFor,
    async prepare(next) {
      const library = loadSkills(folder, SILENT_LOG);
      refuseNewProblems(library, inUse.library);
      if (next.mcpServers.length > 0) source ??= await connect(next.mcpServers);
      return toolsetOf(next, library);
    },
    ready: () => Promise.all([source?.tried(), knowledge.indexed()]),
    close: async () => void (await Promise.all([source?.close(), stopTending?.(), knowledge.close()])),
  };
}

/** At the start a skill with a mistake is left out. Later, that would take away one that worked. */
function refuseNewProblems({ problems }: Skills, before: Skills): void {
  const added = problems.filter(({ file }) => !before.problems.some((known) => known.file === file));
  if (added.length > 0) throw setupError(added.map(({ file, reason }) => `${file}: ${reason}`));
}
