import { CHAT_PLATFORMS } from "../../adapters/platforms.js";
import { SILENT_LOG as log } from "../../config/log.js";
import { keysOf } from "../../config/model-servers.js";
import { findSecrets } from "../../config/secrets.js";
import { type Finding, failureFrom } from "../../ports/findings.js";
import { declaredTools } from "../../tools/declared/index.js";
import type { Tool } from "../../tools/define-tool.js";
import { loadTools } from "../../tools/load.js";
import { checkModels } from "./chat-models.js";
import { runCheck, unchecked, withoutSecrets } from "./check.js";
import type { Examination } from "./config.js";
import { checkDocuments, checkSkills } from "./content.js";
import { type McpResult, visitServers } from "./mcp.js";
import { checkPlatform } from "./platforms.js";
import { checkProxies } from "./proxies.js";
import { checkRedis, checkSqlite } from "./storage.js";
import { checkTools, type ToolFinding } from "./tools.js";
import { checkWebhooks } from "./webhooks.js";

const DOCUMENTS_LIMIT_MS = 60_000;
const LATE_TOOLS = "Look for a file in tools/ that waits for something as it loads";
const LATE_DOCUMENT = "Split the largest files in knowledge/";

export interface Section {
  check: string;
  findings: ToolFinding[];
}

/** Runs the checks side by side, and gives their results in a fixed order, with the slowest last. */
export async function* examine(examination: Examination): AsyncGenerator<Section> {
  const { folder, env, settings, modelServers, limitMs } = examination;
  const documentsMs = limitMs ?? DOCUMENTS_LIMIT_MS;
  const mcp = visitServers(examination).catch((error) => ({
    findings: [failureFrom(error)],
    tools: [],
    isComplete: false,
  }));
  const sections = {
    config: examination.findings,
    proxy: runCheck(() => checkProxies(examination), limitMs),
    ...Object.fromEntries(CHAT_PLATFORMS.map((each) => [each.name, checkPlatform(each, examination)])),
    webhooks: checkWebhooks(examination),
    storage: examineStorage(examination),
    mcp: mcp.then((result) => result.findings),
    tools: examineTools(examination, mcp),
    skills: runCheck(() => checkSkills(folder), limitMs),
    documents: runCheck(() => checkDocuments(folder, settings, documentsMs / 2), documentsMs, LATE_DOCUMENT),
    model: checkModels(examination),
  };
  const secrets = [...findSecrets(env), ...keysOf(modelServers ?? new Map())];
  for (const [check, pending] of Object.entries(sections)) {
    const findings = (await pending).map((finding) => withoutSecrets(finding, secrets));
    if (findings.length > 0) yield { check, findings };
  }
}

async function examineStorage({ folder, environmentFor, limitMs }: Examination): Promise<Finding[]> {
  const environment = environmentFor("REDIS");
  if (!environment) return unchecked(".env");
  const { redisUrl } = environment;
  return runCheck(() => (redisUrl ? checkRedis(folder, redisUrl, log) : checkSqlite(folder, log)), limitMs);
}

async function examineTools(examination: Examination, mcp: Promise<McpResult>): Promise<Finding[]> {
  const { folder, env, settings, limitMs } = examination;
  const tools: Tool[] = [];
  const keep = (loaded: Tool[]): Finding[] => {
    tools.push(...loaded);
    return [];
  };
  const faults = await runCheck(() => loadTools(folder).then(keep), limitMs, LATE_TOOLS);
  if (!settings) return [...faults, ...unchecked("errand.yaml")];
  faults.push(...(await runCheck(() => keep(declaredTools(settings, env, folder)))));
  if (faults.length > 0) return faults;

  const { tools: mcpTools, isComplete } = await mcp;
  return runCheck(() => checkTools({ settings, tools, mcpTools, isComplete, log }), limitMs);
}
