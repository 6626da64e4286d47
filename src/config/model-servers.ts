import { DEFAULT_MODEL, type NamedModel, type Settings } from "../ports/settings.js";
import { type Environment, isOpenAi } from "./environment.js";
import { setupError } from "./problems.js";
import { proxiesIn } from "./proxies.js";
import { findSecrets } from "./secrets.js";
import { unquote } from "./variables.js";

export type ModelServer = NonNullable<Environment["model"]>;

/** Where the default model and each of `models` runs. Throws one `SetupError` for all that `env` lacks. */
export function findModelServers(
  { models }: Settings,
  main: ModelServer | undefined,
  env: NodeJS.ProcessEnv,
): Map<string, ModelServer> {
  const servers = new Map<string, ModelServer>(main ? [[DEFAULT_MODEL, main]] : []);
  const problems: string[] = [];
  for (const [key, model] of models) {
    const server = serverOf(model, main, env);
    if (typeof server === "string") problems.push(`In errand.yaml, models.${key} ${server}`);
    else servers.set(key, { ...server, proxies: proxiesIn(env) });
  }
  if (problems.length > 0) throw setupError(problems);
  return servers;
}

/** Or what is wrong. A key goes only to the server that it was set beside. */
function serverOf(
  { name: model, baseUrl, api, keyVariable }: NamedModel,
  main: ModelServer | undefined,
  env: NodeJS.ProcessEnv,
): ModelServer | string {
  if (!baseUrl && !keyVariable) {
    return main
      ? { ...main, model, api: api ?? main.api }
      : "has no server. Give it a baseUrl or an apiKey, or set the default model in .env.";
  }
  if (!baseUrl && !isOpenAi(main?.baseUrl)) {
    return "has a key, which could be for OPENAI_BASE_URL or for OpenAI. Give it a baseUrl; OpenAI's is https://api.openai.com/v1.";
  }
  const apiKey = keyVariable && unquote(env[keyVariable]);
  if (keyVariable && !apiKey) return `needs ${keyVariable}, which is not set. Set it in .env.`;
  if (apiKey && /[^!-~]/.test(apiKey)) {
    return `needs ${keyVariable}, which holds a space or a character that no key has. Copy it again.`;
  }
  if (!apiKey && isOpenAi(baseUrl)) return "points at OpenAI. Give it an apiKey.";
  // The default model's address may be that of one of OpenAI's regions, which the text must not leave.
  const address = baseUrl ?? main?.baseUrl;
  return { model, baseUrl: address, apiKey, api: api ?? (isOpenAi(address) ? "responses" : "chat") };
}

/** A key's variable may have any name, so `findSecrets` alone can miss it. */
export function keysOf(servers: Map<string, ModelServer>): string[] {
  return [...servers.values()].flatMap(({ apiKey }) => findSecrets({ API_KEY: apiKey }));
}
