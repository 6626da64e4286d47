import { BadSample, ModelError, type ModelFailure } from "../../ports/model.js";
import type { ModelVerdict } from "../../ports/observer.js";
import { DEFAULT_MODEL } from "../../ports/settings.js";
import { code, duration } from "../../util/wording.js";

export interface Explanation {
  code: string;
  notice: string;
  /** The advice to ask again, which is left out once a write has run. */
  retry?: string;
}

const AGAIN = "Please try again.";
const LATER = "Please try again later.";
const VARIABLES: Record<string, string> = {
  baseUrl: "OPENAI_BASE_URL",
  apiKey: "OPENAI_API_KEY",
  name: "OPENAI_MODEL",
};

/** Where the operator sets this of the model with that key. */
export function settingOf(modelKey: string, setting: string): string {
  return modelKey === DEFAULT_MODEL
    ? (VARIABLES[setting] ?? `model.${setting}`)
    : `models.${modelKey}.${setting}`;
}

/** The server answered, and Errand deals with these by itself or they concern one request alone. */
const HARMLESS = new Set<ModelFailure>(["context_overflow", "images_unsupported", "filtered"]);
const DOUBTFUL = new Set<ModelFailure>(["bad_request", "tools_unsupported", "rate_limited"]);

/** For the operator. The server's own words are left out, since they may quote the request. */
export function verdictOn(error: unknown, key: string): ModelVerdict {
  if (!(error instanceof ModelError)) {
    return { key, problem: "The call threw an error, which the log has.", isOutage: true };
  }
  if (HARMLESS.has(error.code)) return { key };
  return { key, problem: explain(error, key).notice, isOutage: !DOUBTFUL.has(error.code) };
}

/** For the requester. */
export function explain(error: ModelError, modelKey: string): Explanation {
  if (error instanceof BadSample) {
    const notice =
      error.flaw === "empty"
        ? "The model gave an empty answer."
        : "The model kept writing a tool call that I can't read. An admin should check that its server's tool parser is on.";
    return { code: "bad_reply", notice, retry: AGAIN };
  }
  const setting = (name: string): string => code(settingOf(modelKey, name));
  const explanations: Record<ModelFailure, [notice: string, retry?: string]> = {
    unreachable: [`I can't reach the model's server. An admin should check ${setting("baseUrl")}.`, LATER],
    server_error: ["The model's server keeps failing.", LATER],
    stalled: [
      `The model's reply stalled, also when I tried again. For a slow model, an admin can raise ${setting("idleTimeout")}.`,
    ],
    cut_off: ["The model's reply kept being cut off.", AGAIN],
    rate_limited: [
      "The model's provider is rate-limiting me.",
      `Please try again in ${duration(error.retryAfterMs ?? 60_000)}.`,
    ],
    quota: ["The model's account has run out of quota or credit. An admin needs to check its billing."],
    unauthorized: [`The model's server refused my API key. An admin needs to check ${setting("apiKey")}.`],
    unknown_model: [
      `The model's server doesn't know the model that I'm set to use. An admin needs to check ${setting("name")}.`,
    ],
    context_overflow: [
      `This doesn't fit in the model's context. An admin can check ${setting("contextTokens")} or give this channel fewer tools.`,
      "Try a shorter or smaller request.",
    ],
    tools_unsupported: ["This model can't use tools, so I'll chat without them. `run` still works."],
    images_unsupported: ["This model can't see images, so I've left them out."],
    filtered: ["The model's content filter blocked this, so I've left it out of my memory."],
    bad_request: ["The model's server refused my request. My log has its reason; `reset` may help."],
  };
  const [notice, retry] = explanations[error.code];
  return { code: error.code, notice, retry };
}
