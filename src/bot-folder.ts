import type { Settings } from "./agent/ports/settings.js";
import { type Environment, loadEnvironment } from "./config/environment.js";
import { loadMcpConfig, type McpServerConfig } from "./config/mcp.js";
import { loadSettings } from "./config/settings.js";
import { declaredTools } from "./tools/declared/index.js";
import type { Tool } from "./tools/define-tool.js";
import { loadTools } from "./tools/load.js";

/** All that an operator has configured, checked before anything is started. */
export interface BotFolder {
  folder: string;
  environment: Environment;
  settings: Settings;
  /** From `tools/` and from `errand.yaml`. */
  tools: Tool[];
  mcpServers: McpServerConfig[];
}

/** Adds the folder's `.env` to `env`, where tool files and `${VAR}` find it. */
export async function readBotFolder(folder: string, env: NodeJS.ProcessEnv): Promise<BotFolder> {
  const environment = loadEnvironment(folder, env);
  const settings = loadSettings(folder);
  const mcpServers = loadMcpConfig(folder, env);
  const tools = [...(await loadTools(folder)), ...declaredTools(settings, env, folder)];
  return { folder, environment, settings, tools, mcpServers };
}
