import { type Finding, info, warning } from "../../adapters/findings.js";
import type { Log } from "../../agent/ports/log.js";
import type { Model } from "../../agent/ports/model.js";
import { type Environment, findSecrets } from "../../config/environment.js";
import { createLog } from "../../config/log.js";
import { parseSettings } from "../../config/settings.js";
import { createModel } from "../../model/index.js";
import { declaredTools } from "../../tools/declared/index.js";
import type { Tool } from "../../tools/define-tool.js";
import { loadTools } from "../../tools/load.js";
import { type Check, failureFrom, runCheck, withinLimit, withoutSecrets } from "./check.js";
import { type Config, readConfig } from "./config.js";
import { checkDocuments, checkSkills } from "./content.js";
import { count, type ProbeMode, probeContext, probeSize } from "./context.js";
import { type McpResult, visitServers } from "./mcp.js";
import { checkEmbeddings, checkToolCall } from "./model.js";
import { checkDiscord, checkSlack } from "./platforms.js";
import { checkRedis, checkSqlite } from "./storage.js";
import { checkTools, type ToolFinding } from "./tools.js";

const MCP_LIMIT_MS = 60_000;
const DOCUMENTS_LIMIT_MS = 60_000;
const LATE_TOOLS = "Look for a file in tools/ that waits for something as it loads";
const LATE_DOCUMENT = "Split the largest files in knowledge/";
const LATE_PROBE = "The model is slow on a full context. Lower model.contextTokens, raise model.idleTimeout";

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
  const sections = new Examination(folder, env, options).start();
  const secrets = findSecrets(env);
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
  ) {
    this.#config = readConfig(folder, env);
  }

  /** The model comes last, as it is the slowest. */
  start(): Record<string, Finding[] | Promise<Finding[]>> {
    const { folder } = this;
    const { findings, settings } = this.#config;
    const documentsMs = this.options.limitMs ?? DOCUMENTS_LIMIT_MS;
    const mcp = this.#mcp();
    return {
      config: findings,
      slack: this.#slack(),
      discord: this.#discord(),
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

  async #slack(): Promise<Finding[]> {
    const environment = this.#config.environmentFor("SLACK");
    if (!environment) return unchecked(".env");
    const { slack } = environment;
    return slack ? this.#run(() => checkSlack(slack, this.#config.settings, this.#log)) : [];
  }

  async #discord(): Promise<Finding[]> {
    const environment = this.#config.environmentFor("DISCORD");
    if (!environment) return unchecked(".env");
    const { discord, slack } = environment;
    return discord ? this.#run(() => checkDiscord(discord, this.#config.settings, Boolean(slack))) : [];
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
    const environment = this.#config.environmentFor("OPENAI");
    if (!environment) return unchecked(".env");
    const { model, embeddings } = environment;
    const { idleTimeoutMs } = (this.#config.settings ?? parseSettings("")).model;
    const results = await Promise.all([
      model
        ? this.#chatModel(model, idleTimeoutMs)
        : [
            warning(
              "No model is set, so only commands work. Set OPENAI_API_KEY, or OPENAI_BASE_URL, in .env.",
            ),
          ],
      embeddings ? this.#run((signal) => checkEmbeddings(embeddings, signal), idleTimeoutMs) : [],
    ]);
    return results.flat();
  }

  async #chatModel(server: NonNullable<Environment["model"]>, ownLimitMs: number): Promise<Finding[]> {
    const { probe, announce, limitMs = ownLimitMs } = this.options;
    // Longer than the limit, whose message has the better advice.
    const connect = (): Model => createModel({ ...server, idleTimeoutMs: 2 * limitMs, log: this.#log });
    const called = await runCheck((signal) => checkToolCall(connect(), signal), limitMs);
    if (probe === "skip") return [...called, info("The context size was not tried.")];
    const contextTokens = this.#config.settings?.model.contextTokens;
    if (!contextTokens) {
      return [...called, info("The context size is not tried until errand.yaml is put right.")];
    }

    const size = probeSize(contextTokens, server.baseUrl, probe);
    announce(
      `Trying the model's context with one request of up to ${count(size)} tokens, which a paid server bills. ` +
        "--context-probe skip leaves it out.",
    );
    const probed = await runCheck(
      (signal) => probeContext(connect(), { size, contextTokens }, signal),
      limitMs,
      LATE_PROBE,
    );
    // A wrong key or address fails both in the same words.
    return [...called, ...probed.filter(({ message }) => !called.some((other) => other.message === message))];
  }
}
