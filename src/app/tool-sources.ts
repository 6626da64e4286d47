import { postEvent } from "../agent/runtime/intake.js";
import type { Attachments } from "../agent/turn/attachments.js";
import { openKnowledge } from "../knowledge/index.js";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import type { Backend } from "../ports/store.js";
import type { Toolbox } from "../ports/tools.js";
import { loadSkills } from "../skills/index.js";
import { builtinTools } from "../tools/builtin/index.js";
import type { BrowserSignIns } from "../tools/mcp/accounts/landing.js";
import { openCredentials, type Shelves } from "../tools/mcp/credentials.js";
import type { ToolSource } from "../tools/source.js";
import { createToolbox } from "../tools/toolbox.js";
import type { Parts } from "../web/http/health.js";
import type { BotFolder } from "./bot-folder.js";
import { checkSignIns } from "./sign-ins.js";

/** What a bot folder's tools draw on. It is slow to open, and can serve several agents. */
export interface ToolSources extends Pick<Parts, "mcp" | "knowledge" | "skills"> {
  toolboxFor(
    agent: {
      settings: Settings;
      backend: Backend;
      adapters: Adapter[];
      attachments: Attachments;
    },
    instead?: ToolSource,
  ): Toolbox;
  signIns?: BrowserSignIns;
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
  { folder, environment, settings, tools, mcpServers: servers }: BotFolder,
  shelves: Shelves,
  log: Log,
  host?: Host,
): Promise<ToolSources> {
  const library = loadSkills(folder, log);
  const skills = library.list().map((skill) => ({ ...skill, body: library.body(skill.name) ?? "" }));
  const mcp = servers.length > 0 ? await import("../tools/mcp/index.js") : undefined;
  const credentials = openCredentials(folder, environment, shelves);
  const stopTending =
    mcp && (await checkSignIns(credentials, { servers, tends: host?.isTheBot ?? false, log }));
  const source = mcp?.connectMcp({
    servers,
    folder,
    log,
    credentials,
    publicUrl: host?.isTheBot ? environment.publicUrl : undefined,
    post: host && ((conversationId, key, event) => postEvent(host.backend, conversationId, key, event)),
  });
  const { embeddings } = environment;
  const knowledge = openKnowledge({ folder, settings, log, shelf: shelves.shelf("documents"), embeddings });

  return {
    mcp: source,
    signIns: source?.signIns,
    knowledge,
    skills: library,
    toolboxFor({ settings, backend, adapters, attachments }, instead) {
      const { store } = backend;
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
    ready: () => Promise.all([source?.tried(), knowledge.indexed()]),
    close: async () => void (await Promise.all([source?.close(), stopTending?.(), knowledge.close()])),
  };
}
