import { statSync } from "node:fs";
import { stringify } from "yaml";
import { requireSecretKey } from "../config/accounts.js";
import { type Environment, loadEnvironment } from "../config/environment.js";
import { loadMcpConfig, type McpServerConfig } from "../config/mcp.js";
import { findModelServers, keysOf, type ModelServer } from "../config/model-servers.js";
import { loadSettings, parseSettings } from "../config/settings.js";
import { type FoundWebhooks, findWebhooks, secretsOf } from "../config/webhooks.js";
import { SetupError } from "../ports/errors.js";
import type { Settings } from "../ports/settings.js";
import { declaredTools } from "../tools/declared/index.js";
import type { Tool } from "../tools/define-tool.js";
import { checkTools, loadTools } from "../tools/load.js";
import { within } from "../util/async.js";
import { duration } from "../util/wording.js";
import { type Listing, listFiles } from "./reload/files.js";

const TOOL_LOADING_MS = 20_000;

/** All that an operator has configured, checked before anything is started. */
export interface BotFolder {
  folder: string;
  environment: Environment;
  settings: Settings;
  /** From `tools/` and from `errand.yaml`. */
  tools: Tool[];
  mcpServers: McpServerConfig[];
  /** By their keys in the settings. */
  modelServers: Map<string, ModelServer>;
  webhooks?: FoundWebhooks;
  /** Absent if it was not read from files. */
  origin?: { files: Listing; readAgain(changed: string[]): Promise<BotFolder> };
}

/** Adds the folder's `.env` to `env`, where tool files and `${VAR}` find it. `given` comes from a program. */
export async function readBotFolder(
  folder: string,
  env: NodeJS.ProcessEnv,
  given: { settings?: string | object; tools?: Tool[] } = {},
  loadToolFiles = (): Promise<Tool[]> => loadTools(folder),
): Promise<BotFolder> {
  const files = await listFiles(folder);
  const environment = loadEnvironment(folder, env);
  const settings = readSettings(folder, given.settings);
  const mcpServers = loadMcpConfig(folder, env);
  requireSecretKey(mcpServers, environment.keyring !== undefined);
  const fromFiles = await loadToolFiles();
  const own = [...fromFiles, ...declaredTools(settings, env, folder)];
  const { tools: extra = [] } = given;
  checkTools(extra, own);
  const modelServers = findModelServers(settings, environment.model, env);
  const webhooks = findWebhooks(settings, env);
  environment.secrets = [
    ...new Set([...environment.secrets, ...keysOf(modelServers), ...secretsOf(webhooks)]),
  ];
  // Loading a tool file runs it, and loses what it keeps in memory.
  const readAgain = (changed: string[]): Promise<BotFolder> =>
    readBotFolder(folder, env, given, async () =>
      changed.some((path) => path.startsWith("tools/")) ? loadToolsInTime(folder) : fromFiles,
    );
  const origin = { files, readAgain };
  return {
    folder,
    environment,
    settings,
    tools: [...own, ...extra],
    mcpServers,
    modelServers,
    webhooks,
    origin,
  };
}

async function loadToolsInTime(folder: string): Promise<Tool[]> {
  const tools = await within(TOOL_LOADING_MS, loadTools(folder));
  if (tools) return tools;
  throw new SetupError(
    `The files in tools/ did not load within ${duration(TOOL_LOADING_MS)}. Look for an await at the top of one.`,
  );
}

export function readSettings(folder: string, given?: string | object): Settings {
  // Every file is optional, so a misspelt folder would pass for one with no policies.
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SetupError(`${folder} is not a folder. Give the path of the bot folder.`);
  }
  if (given === undefined) return loadSettings(folder);
  return parseSettings(typeof given === "string" ? given : stringify(given), "settings");
}

export async function readOwnTools(
  folder: string,
  settings: Settings,
  env: NodeJS.ProcessEnv,
): Promise<Tool[]> {
  return [...(await loadTools(folder)), ...declaredTools(settings, env, folder)];
}
