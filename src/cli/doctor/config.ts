import { statSync } from "node:fs";
import { join } from "node:path";
import { strayIds } from "../../app/platforms.js";
import { isPerUser, requireSecretKey } from "../../config/accounts.js";
import { type Environment, MAKE_API_TOKEN, readEnvironment } from "../../config/environment.js";
import { loadMcpConfig, type McpServerConfig } from "../../config/mcp.js";
import { findModelServers, type ModelServer } from "../../config/model-servers.js";
import { hasChatPlatform } from "../../config/platforms.js";
import { loadSettings } from "../../config/settings.js";
import { loadVariables, VARIABLES } from "../../config/variables.js";
import { type Finding, failure, failureFrom, info, ok, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import type { ProbeMode } from "./context.js";

/** As much of a bot folder as can be read. What has a fault is undefined. */
interface Config {
  findings: Finding[];
  /** The environment, unless a variable with this prefix has a fault: a token could go to the wrong host. */
  environmentFor(prefix: string): Environment | undefined;
  settings: Settings | undefined;
  mcpServers: McpServerConfig[] | undefined;
  /** The default model's and those of `models`, by key. */
  modelServers: Map<string, ModelServer> | undefined;
}

/** What the checks go by. */
export interface Examination extends Config {
  folder: string;
  env: NodeJS.ProcessEnv;
  probe: ProbeMode;
  tryCards?: boolean;
  /** In place of each check's own time limit. */
  limitMs?: number;
  /** Told what is about to cost money or time. */
  announce(text: string): void;
}

/** Adds the folder's `.env` to `env`. */
export function readConfig(folder: string, env: NodeJS.ProcessEnv): Config {
  const findings: Finding[] = [];
  function attempt<Result>(read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      findings.push(failureFrom(error));
      return undefined;
    }
  }

  const variables = attempt(() => loadVariables(folder, env));
  const environment = variables && readEnvironment(variables, env);
  findings.push(...(variables?.problems() ?? []).map(failure));
  const settings = attempt(() => loadSettings(folder));
  const mcpServers = attempt(() => loadMcpConfig(folder, env));
  const environmentFor: Config["environmentFor"] = (prefix) =>
    VARIABLES.some((name) => name.startsWith(prefix) && variables?.isRefused(name)) ? undefined : environment;
  const ofModels = environmentFor("OPENAI");
  const modelServers = settings && ofModels && attempt(() => findModelServers(settings, ofModels.model, env));
  if (variables && settings?.http.api && !env.ERRAND_API_TOKEN) {
    findings.push(
      failure(`The API or console is on in errand.yaml, so .env needs ERRAND_API_TOKEN. ${MAKE_API_TOKEN}`),
    );
  }
  if (variables && mcpServers) attempt(() => requireSecretKey(mcpServers, Boolean(env.ERRAND_SECRET_KEY)));
  if (findings.length === 0) findings.push(ok(`The configuration in ${folder} is valid.`));

  if (variables && !hasChatPlatform(env) && !settings?.http.api) {
    findings.push(
      warning("No chat platform is set, so errand start has none to join. Add one with errand init."),
    );
  }
  if (environment?.publicUrl && mcpServers && !mcpServers.some(isPerUser) && !settings?.webhooks.size) {
    findings.push(
      info(
        'PUBLIC_URL is not used, since no server in mcp.json has "oauth": {"perUser": true}, and there is no webhook.',
      ),
    );
  }
  if (settings) findings.push(...strayIds(settings).map(warning));
  if (variables && isOpenToAll(join(folder, ".env"))) {
    findings.push(warning("Every user of this machine may read .env. Run chmod 600 .env."));
  }

  return { findings, environmentFor, settings, mcpServers, modelServers };
}

function isOpenToAll(path: string): boolean {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  return process.platform !== "win32" && (mode & 0o004) !== 0;
}
