import { LIMITS } from "../limits.js";
import type { ModelError, ModelFailure } from "../ports/model.js";
import { duration } from "../wording.js";

const FIRST_BACKOFF_MS = 500;
const LONGEST_RETRY_AFTER_MS = 60_000;

const EXPLANATIONS: Record<ModelFailure, string> = {
  unreachable: "I can't reach the model's server. Try again later; an admin should check `OPENAI_BASE_URL`.",
  server_error: "The model's server keeps failing. Please try again later.",
  stalled:
    "The model's reply stalled, also when I tried again. For a slow model, an admin can raise `model.idleTimeout`.",
  cut_off: "The model's reply kept being cut off. Please try again.",
  rate_limited: "The model's provider is rate-limiting me.",
  quota: "The model's account has run out of quota or credit. An admin needs to check its billing.",
  unauthorized: "The model's server refused my API key. An admin needs to check `OPENAI_API_KEY`.",
  unknown_model:
    "The model's server doesn't know the model that I'm set to use. An admin needs to check `OPENAI_MODEL`.",
  context_overflow:
    "This doesn't fit in the model's context. Try a shorter or smaller request; an admin can check `model.contextTokens` or give this channel fewer tools.",
  tools_unsupported: "This model can't use tools, so I'll chat without them. `run` still works.",
  images_unsupported: "This model can't see images, so I've left them out.",
  filtered: "The model's content filter blocked this.",
  bad_request: "The model's server refused my request. My log has its reason; `reset` may help.",
};

/** A stall has already cost a whole idle time-out, so it gets fewer tries. */
const ATTEMPTS: Partial<Record<ModelFailure, number>> = {
  unreachable: LIMITS.modelAttempts,
  server_error: LIMITS.modelAttempts,
  cut_off: LIMITS.modelAttempts,
  rate_limited: LIMITS.modelAttempts,
  stalled: 2,
};

export function explain(code: ModelFailure, retryAfterMs?: number): string {
  if (code !== "rate_limited") return EXPLANATIONS[code];
  return `${EXPLANATIONS[code]} Please try again in ${duration(retryAfterMs ?? 60_000)}.`;
}

/** How long to wait after this many failed attempts, or undefined if trying again is pointless. */
export function retryDelayMs({ code, retryAfterMs = 0 }: ModelError, attempts: number): number | undefined {
  if (attempts >= (ATTEMPTS[code] ?? 1) || retryAfterMs > LONGEST_RETRY_AFTER_MS) return undefined;
  // Jitter keeps conversations that failed together from retrying together.
  return Math.max(retryAfterMs, FIRST_BACKOFF_MS * 2 ** (attempts - 1) * (0.5 + Math.random() / 2));
}
