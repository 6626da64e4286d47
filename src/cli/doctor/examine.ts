import { CHAT_PLATFORMS } from "../../adapters/platforms.js";
import { createLog } from "../../config/log.js";
import { keysOf } from "../../config/model-servers.js";
import { findSecrets } from "../../config/secrets.js";
import { parseSettings } from "../../config/settings.js";
import type { ChatPlatform } from "../../ports/chat-platform.js";
import { type Finding, failureFrom, info, warning } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import { DEFAULT_MODEL } from "../../ports/settings.js";
import { declaredTools } from "../../tools/declared/index.js";
import type { Tool } from "../../tools/define-tool.js";
import { loadTools } from "../../tools/load.js";
import { checkChatModels } from "./chat-models.js";
import { type Check, runCheck, withinLimit, withoutSecrets } from "./check.js";
import { type Config, readConfig } from "./config.js";
import { checkDocuments, checkSkills } from "./content.js";
import type { ProbeMode } from "./context.js";
import { type McpResult, visitServers } from "./mcp.js";
import { checkEmbeddings } from "./model.js";
import { checkPlatform } from "./platforms.js";
import { checkRedis, checkSqlite } from "./storage.js";
import { checkTools, type ToolFinding } from "./tools.js";

const MCP_LIMIT_MS = 60_000;
const DOCUMENTS_LIMIT_MS = 60_000;
const LATE_TOOLS = "Look for a file in tools/ that waits for something as it loads";
const LATE_DOCUMENT = "Split the largest files in knowledge/";
const NO_MODEL = "No model is set, so only commands work.";
const NO_DEFAULT_MODEL = "No default model is set, so only commands work in channels that name no model.";
const SET_MODEL = "Set OPENAI_API_KEY, or OPENAI_BASE_URL, in .env.";

export interface Section {
  check: string;
  findings: ToolFinding[];
}

export interface ExamineOptions {
  probe: ProbeMode;
  /** In place of each check's own time limit. */
  limitMs?: number;
  /** Told what is about to cost money or time. */
  announce(text: string): void;
}

/** Runs the checks side by side, and gives their results in a fixed order. Adds the folder's `.env` to `env`. */
export async function* examine(
  folder: string,
  env: NodeJS.ProcessEnv,
  options: ExamineOptions,
): AsyncGenerator<Section> {
  const config = readConfig(folder, env);
  const sections = new Examination(folder, env, options, config).start();
  const secrets = [...findSecrets(env), ...keysOf(config.modelServers ?? new Map())];
  for (const [check, pending] of Object.entries(sections)) {
    const findings = (await pending).map((finding) => withoutSecrets(finding, secrets));
    if (findings.length > 0) yield { check, findings };
  }
}

const unchecked = (cause: string): Finding[] => [info(`Not checked until ${cause} is put right.`)];

class Examination {
  readonly #log: Log = createLog({ level: "silent", secrets: [] });
  readonly #config: Config;

  constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly options: ExamineOptions,
    config: Config,
  ) {
    this.#config = config;
  }

  /** The model comes last, as it is the slowest. */
  start(): Record<string, Finding[] | Promise<Finding[]>> {
    const { folder } = this;
    const { findings, settings } = this.#config;
    const documentsMs = this.options.limitMs ?? DOCUMENTS_LIMIT_MS;
    const mcp = this.#mcp();
    return {
      config: findings,
      ...Object.fromEntries(CHAT_PLATFORMS.map((platform) => [platform.name, this.#platform(platform)])),
      storage: this.#storage(),
      mcp: mcp.then((result) => result.findings),
      tools: this.#tools(mcp),
      skills: this.#run(() => checkSkills(folder, this.#log)),
      documents: runCheck(
        () => checkDocuments(folder, settings, documentsMs / 2),
        documentsMs,
        LATE_DOCUMENT,
      ),
      model: this.#model(),
    };
  }

  #run(check: Check, ownLimitMs?: number): Promise<Finding[]> {
    return runCheck(check, this.options.limitMs ?? ownLimitMs);
  }

  async #platform(platform: ChatPlatform): Promise<Finding[]> {
    const environment = this.#config.environmentFor(platform.name.toUpperCase());
    if (!environment) return unchecked(".env");
    return this.#run(() => checkPlatform(platform, environment, this.#config.settings, this.#log));
  }

  async #storage(): Promise<Finding[]> {
    const environment = this.#config.environmentFor("REDIS");
    if (!environment) return unchecked(".env");
    const { redisUrl } = environment;
    return this.#run(() =>
      redisUrl ? checkRedis(this.folder, redisUrl, this.#log) : checkSqlite(this.folder, this.#log),
    );
  }

  /** Keeps its own time, so that it can end the programs that it starts. */
  async #mcp(): Promise<McpResult> {
    const { mcpServers: servers, environmentFor } = this.#config;
    if (!servers?.length) return { findings: servers ? [] : unchecked("mcp.json"), tools: [] };
    return visitServers({
      servers,
      folder: this.folder,
      redisUrl: environmentFor("REDIS")?.redisUrl,
      log: this.#log,
      limitMs: this.options.limitMs ?? MCP_LIMIT_MS,
    }).catch((error: unknown) => ({ findings: [failureFrom(error)], tools: [] }));
  }

  async #tools(mcp: Promise<McpResult>): Promise<Finding[]> {
    const { folder, env } = this;
    const { settings } = this.#config;
    const tools: Tool[] = [];
    const collect = (load: () => Tool[] | Promise<Tool[]>): Promise<Finding[]> =>
      withinLimit(async () => tools.push(...(await load())), this.options.limitMs, LATE_TOOLS).then(
        () => [],
        (error: unknown) => [failureFrom(error)],
      );
    const faults = await collect(() => loadTools(folder));
    if (!settings) return [...faults, ...unchecked("errand.yaml")];
    faults.push(...(await collect(() => declaredTools(settings, env, folder))));
    if (faults.length > 0) return faults;

    const { findings, tools: mcpTools } = await mcp;
    const isComplete = findings.every(({ status }) => status === "ok");
    return this.#run(() => checkTools({ settings, tools, mcpTools, isComplete, log: this.#log }));
  }

  async #model(): Promise<Finding[]> {
    const { environmentFor, settings, modelServers } = this.#config;
    const environment = environmentFor("OPENAI");
    if (!environment) return unchecked(".env");
    const { model, embeddings } = environment;
    const servers = modelServers ?? new Map(model && [[DEFAULT_MODEL, model]]);
    const hasNamed = Boolean(settings?.models.size);
    const { idleTimeoutMs } = (settings ?? parseSettings("")).model;
    const results = await Promise.all([
      model ? [] : [warning(`${hasNamed ? NO_DEFAULT_MODEL : NO_MODEL} ${SET_MODEL}`)],
      checkChatModels(servers, settings, { ...this.options, log: this.#log }),
      hasNamed && !modelServers
        ? [info("Those under models are not checked until each has its server.")]
        : [],
      embeddings ? this.#run((signal) => checkEmbeddings(embeddings, signal), idleTimeoutMs) : [],
    ]);
    return results.flat();
  }
}
