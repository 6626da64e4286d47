import { isIP } from "node:net";
import type { ChatModel } from "openai/resources/shared";
import type { LevelWithSilent } from "pino";
import { CHAT_PLATFORMS } from "../adapters/platforms.js";
import type { Variables } from "../ports/variables.js";
import type { Keyring } from "../util/keyring.js";
import type { Proxies } from "../util/proxy/index.js";
import { readChoice, readToken, readUrl } from "../util/variables.js";
import { readKeyring, readPublicUrl } from "./accounts.js";
import { setupError } from "./problems.js";
import { readProxies } from "./proxies.js";
import { findSecrets } from "./secrets.js";
import { loadVariables } from "./variables.js";

export interface Environment {
  /** What each chat platform that is switched on has read, with the `proxies`, by its name. */
  platforms: Record<string, unknown>;
  model?: { apiKey?: string; baseUrl?: string; model: string; api: "responses" | "chat"; proxies?: Proxies };
  /** `isSeparate` if the key and URL come from the `OPENAI_EMBEDDING_` variables, not the chat model's. */
  embeddings?: { apiKey?: string; baseUrl?: string; model: string; isSeparate?: boolean; proxies?: Proxies };
  proxies?: Proxies;
  redisUrl?: string;
  /** Only what was set: the defaults depend on what is served. */
  http: { port?: number; host?: string; token?: string };
  /** Where browsers reach the listener, with no closing slash. */
  publicUrl?: string;
  keyring?: Keyring;
  logLevel?: LevelWithSilent;
  /** Values that must never be shown: Errand's own, and those of variables that are named like secrets. */
  secrets: string[];
}

const DEFAULT_MODEL = "gpt-5.4-mini" satisfies ChatModel;
const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;
export const MAKE_API_TOKEN = "Make one with `openssl rand -hex 24`.";
const SHORTEST_API_TOKEN = 24;

/** Reads `env` and the folder's `.env`, which it adds to `env`. Throws one `SetupError` for all faults. */
export function loadEnvironment(folder: string, env: NodeJS.ProcessEnv): Environment {
  const variables = loadVariables(folder, env);
  const environment = readEnvironment(variables, env);
  const problems = variables.problems();
  if (problems.length > 0) throw setupError(problems);
  return environment;
}

/** Faults are left in `variables`. A part that has one must not be used. */
export function readEnvironment(variables: Variables, env: NodeJS.ProcessEnv): Environment {
  const proxies = readProxies(variables);
  const { model, embeddings } = readModels(variables);
  return {
    platforms: Object.fromEntries(
      CHAT_PLATFORMS.map(({ name, read }) => [name, read(variables)] as const)
        .filter(([, config]) => config)
        .map(([name, config]) => [name, Object.assign({ proxies }, config)]),
    ),
    model: model && { ...model, proxies },
    embeddings: embeddings && { ...embeddings, proxies },
    proxies,
    redisUrl: readRedisUrl(variables),
    http: readListener(variables),
    publicUrl: readPublicUrl(variables),
    keyring: readKeyring(variables),
    logLevel: readChoice(variables, "LOG_LEVEL", LOG_LEVELS),
    secrets: findSecrets(env),
  };
}

function readModels(variables: Variables): Pick<Environment, "model" | "embeddings"> {
  const apiKey = readToken(variables, "OPENAI_API_KEY");
  const baseUrl = readUrl(variables, "OPENAI_BASE_URL", "http", "http://localhost:11434/v1");
  const api = readChoice(variables, "OPENAI_API", ["responses", "chat"]);
  const embeddings = readEmbeddings(variables, { apiKey, baseUrl });
  if (!apiKey && !baseUrl) return { embeddings };

  const atOpenAi = isOpenAi(baseUrl);
  if (baseUrl && /\/(chat\/completions|responses)\/?$/.test(baseUrl)) {
    variables.refuse(
      "OPENAI_BASE_URL",
      "names an endpoint. Remove the closing /chat/completions or /responses.",
    );
  }
  if (atOpenAi && !apiKey)
    variables.refuseAlone("OPENAI_BASE_URL", "points at OpenAI. Set OPENAI_API_KEY too.");
  const model = variables.get("OPENAI_MODEL") ?? (atOpenAi ? DEFAULT_MODEL : undefined);
  if (!model && (!embeddings || embeddings.isSeparate)) {
    variables.refuseAlone(
      "OPENAI_BASE_URL",
      "needs OPENAI_MODEL beside it. Set that to a model on this server.",
    );
  }
  return {
    model: model ? { apiKey, baseUrl, model, api: api ?? (atOpenAi ? "responses" : "chat") } : undefined,
    embeddings,
  };
}

/** The key and the URL are taken as a pair, so that neither server ever gets the other's key. */
function readEmbeddings(
  variables: Variables,
  chat: { apiKey?: string; baseUrl?: string },
): Environment["embeddings"] {
  const model = variables.get("OPENAI_EMBEDDING_MODEL");
  const apiKey = readToken(variables, "OPENAI_EMBEDDING_API_KEY");
  const baseUrl = readUrl(variables, "OPENAI_EMBEDDING_BASE_URL", "http", "http://localhost:8081/v1");
  const hasUrl = variables.get("OPENAI_EMBEDDING_BASE_URL") !== undefined;
  if (!apiKey && !hasUrl) {
    if (model && !chat.apiKey && !chat.baseUrl) {
      const fix = "Set OPENAI_API_KEY, or OPENAI_BASE_URL or OPENAI_EMBEDDING_BASE_URL for another server.";
      variables.refuse("OPENAI_EMBEDDING_MODEL", `has no server to run on. ${fix}`);
    }
    return model ? { ...chat, model } : undefined;
  }

  if (!model) {
    const present = hasUrl ? "OPENAI_EMBEDDING_BASE_URL" : "OPENAI_EMBEDDING_API_KEY";
    variables.refuse(present, "needs OPENAI_EMBEDDING_MODEL beside it. Set that to an embedding model.");
  }
  // It could be meant for the chat server or for OpenAI, and a wrong guess gives away the key or the documents.
  if (!hasUrl && chat.baseUrl) {
    const fix = "Set that to the server that the key is for, such as https://api.openai.com/v1.";
    variables.refuse("OPENAI_EMBEDDING_API_KEY", `needs OPENAI_EMBEDDING_BASE_URL beside it. ${fix}`);
  }
  const fault = baseUrl && faultOfEmbeddingUrl(baseUrl, apiKey);
  if (fault) variables.refuse("OPENAI_EMBEDDING_BASE_URL", fault);
  return model ? { apiKey, baseUrl, model, isSeparate: true } : undefined;
}

function faultOfEmbeddingUrl(baseUrl: string, apiKey: string | undefined): string | undefined {
  const { username, password, pathname } = new URL(baseUrl);
  if (username || password)
    return "must not hold a user or password. Put the key in OPENAI_EMBEDDING_API_KEY.";
  if (/\/embeddings\/?$/.test(pathname)) return "names an endpoint. Remove the closing /embeddings.";
  return isOpenAi(baseUrl) && !apiKey ? "points at OpenAI. Set OPENAI_EMBEDDING_API_KEY too." : undefined;
}

export function isOpenAi(baseUrl: string | undefined): boolean {
  return !baseUrl || /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname);
}

function readRedisUrl(variables: Variables): string | undefined {
  const url = variables.get("REDIS_URL");
  // A list of Sentinels is no URL to Node. The store checks its form.
  if (url && /^rediss?[+-]sentinel:/.test(url)) return url;
  return readUrl(variables, "REDIS_URL", "redis", "redis://localhost:6379");
}

function readListener(variables: Variables): Environment["http"] {
  const port = variables.get("PORT");
  const host = variables.get("HOST");
  const token = readToken(variables, "ERRAND_API_TOKEN");
  if (port && (!/^\d+$/.test(port) || Number(port) > 65_535)) {
    variables.refuse("PORT", "must be a number from 0 to 65535, such as 3000.");
  }
  if (host && !/^[\w.-]+$/.test(host) && !isIP(host)) {
    variables.refuse("HOST", "must be an address to listen on, such as 127.0.0.1, with no scheme or port.");
  }
  if (token && token.length < SHORTEST_API_TOKEN) {
    variables.refuse(
      "ERRAND_API_TOKEN",
      `must have at least ${SHORTEST_API_TOKEN} characters. ${MAKE_API_TOKEN}`,
    );
  }
  return { port: port ? Number(port) : undefined, host, token };
}
