import { postEvent } from "../agent/runtime/intake.js";
import type { Attachments } from "../agent/turn/attachments.js";
import { openKnowledge } from "../knowledge/index.js";
import type { Adapter } from "../ports/adapter.js";
import type { Log } from "../ports/log.js";
import type { Settings } from "../ports/settings.js";
import type { Backend, Store } from "../ports/store.js";
import type { Toolbox } from "../ports/tools.js";
import { loadSkills } from "../skills/index.js";
import { builtinTools } from "../tools/builtin/index.js";
import type { ToolSource } from "../tools/source.js";
import { createToolbox } from "../tools/toolbox.js";
import type { Parts } from "../web/http/health.js";
import type { BotFolder } from "./bot-folder.js";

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
  /** Resolves once each tool server has been tried, and every document can be found. */
  ready(): Promise<unknown>;
  close(): Promise<void>;
}

/** `shelves` holds uploaded documents and, on Redis, sign-ins. */
export async function openToolSources(
  { folder, environment, settings, tools, mcpServers: servers }: BotFolder,
  shelves: Pick<Store, "shelf">,
  log: Log,
): Promise<ToolSources> {
  const library = loadSkills(folder, log);
  const skills = library.list().map((skill) => ({ ...skill, body: library.body(skill.name) ?? "" }));
  const mcp = servers.length > 0 ? await import("../tools/mcp/index.js") : undefined;
  const redisShelf = environment.redisUrl ? shelves.shelf("mcp") : undefined;
  const source = mcp?.connectMcp({
    servers,
    folder,
    log,
    credentials: mcp.openCredentials(folder, redisShelf),
  });
  const { embeddings } = environment;
  const knowledge = openKnowledge({ folder, settings, log, shelf: shelves.shelf("documents"), embeddings });

  return {
    mcp: source,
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
      return createToolbox({ tools, builtins, source: instead ?? source, skills, settings, store, log });
    },
    ready: () => Promise.all([source?.tried(), knowledge.indexed()]),
    close: async () => void (await Promise.all([source?.close(), knowledge.close()])),
  };
}
