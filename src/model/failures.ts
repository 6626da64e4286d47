import { ModelError, type ModelFailure } from "../agent/ports/model.js";
import { Complaint } from "./complaint.js";

/** Tried in order, and before the status: servers disagree on statuses far more than on words. */
const WORDINGS: [ModelFailure, RegExp[]][] = [
  [
    "quota",
    [
      /insufficient.(quota|balance|credit|funds)|credit.balance|spend(ing)?.limit|billing_/i,
      /budget (has been )?exceeded/i,
    ],
  ],
  [
    "context_overflow",
    [
      /context.length.exceeded|exceed_context_size|max_model_len/i,
      /maximum (context|prompt) length/i,
      /(exceeds?|greater than) [^.]{0,40}context (size|length|window|limit)/i,
      /context (size|length|window)[^.]{0,20}(exceeded|of only)/i,
      /(prompt|input) is too long|input token count.*exceeds|reduce the length of the messages/i,
      /input.{0,20} is too large to process|must have less than \d+ tokens|maximum input length/i,
      /`inputs` tokens \+|max_tokens must be at least 1, got -/,
      // Larger than a whole minute's allowance: it comes as a 429, but waiting cannot help.
      /request too large/i,
    ],
  ],
  [
    "tools_unsupported",
    [
      /not support (tool|function)|no endpoints found that support tool/i,
      /\b(tools?|tool.(use|calling|choice)|function.calling)['"`]? (is |are )?(not (supported|enabled)|unsupported)/i,
      /(unsupported param(eter)?|unrecognized request arguments? supplied): ['"]?tools/i,
      /--enable-auto-tool-choice|--jinja/,
      // It is sent only to make tools possible, so a model that refuses it has none on this API.
      /function tools.*not supported|reasoning_effort/i,
    ],
  ],
  ["filtered", [/content.(filter|policy|management policy)|invalid_prompt|bio_policy|moderation.*flagged/i]],
  ["unauthorized", [/invalid.api.key|api.key.(not valid|invalid)|incorrect api key/i]],
  [
    "unknown_model",
    [
      /model_not_found|DeploymentNotFound|(unknown|invalid|no such).model|not a valid model|no models loaded/i,
      /\bmodels?\b.{0,120}(not found|not exist)|no endpoints found for/i,
    ],
  ],
];

/** Not among them: an image that is damaged or too large, since the next one may be fine. */
const NO_VISION = [
  /image_url is only supported|not support (image|vision|multi-?modal)|no endpoints found that support image/i,
  /\b(images?|image.(inputs?|url)( modality)?|input_image|vision)['"`]? (is |are )?not (supported|enabled)/i,
  /not a multi-?modal model|at most 0 image|required for image input|vision add-on is not loaded/i,
  /unknown variant `(image_url|input_image)`|content['"`]? must be a string/i,
];

const MAX_MESSAGE_LENGTH = 500;

export const CHECK_URL = "Check OPENAI_BASE_URL (it usually ends in /v1) and OPENAI_API.";

/** Gives a failure its code and takes the key out of it. Anything else is a bug, and passes as it is. */
export function toModelError(error: unknown, apiKey: string | undefined, sentImages = false): unknown {
  if (!(error instanceof Complaint || error instanceof ModelError)) return error;
  const code = error instanceof Complaint ? classify(error, sentImages) : error.code;
  const advice =
    error instanceof Complaint && code === "bad_request" && isWrongPath(error) ? ` ${CHECK_URL}` : "";
  const message = redact(error.message, apiKey).slice(0, MAX_MESSAGE_LENGTH);
  return new ModelError(code, message + advice, error.retryAfterMs);
}

function classify(complaint: Complaint, sentImages: boolean): ModelFailure {
  const { status, text, retryAfterMs } = complaint;
  if (status === 402) return "quota";
  if (sentImages && NO_VISION.some((pattern) => pattern.test(text))) return "images_unsupported";
  const worded = WORDINGS.find(([, patterns]) => patterns.some((pattern) => pattern.test(text)));
  if (worded) return worded[0];
  // Gemini words its rate limit as OpenAI words a spent quota, but it names a wait.
  if (/exceeded your current quota/i.test(text) && retryAfterMs === undefined) return "quota";
  if (status === 401 || status === 403) return "unauthorized";
  if (status === 413) return "context_overflow";
  if (status === 429 || /rate.limit|slow_down|too.many.requests/i.test(text)) return "rate_limited";
  if (isWrongPath(complaint)) return "bad_request";
  if (status === undefined) return /invalid_request/.test(text) ? "bad_request" : "server_error";
  return status >= 500 || status === 408 || status === 409 ? "server_error" : "bad_request";
}

/** LM Studio says so inside a 200. */
function isWrongPath({ status, text }: Complaint): boolean {
  return status === 404 || status === 405 || /unexpected endpoint/i.test(text);
}

/** Servers echo a wrong key whole, or with its middle starred out. */
function redact(message: string, apiKey: string | undefined): string {
  // A placeholder such as "x" is no secret, and would be cut out of every word.
  if (!apiKey || apiKey.length < 4) return message;
  return message.replaceAll(apiKey, "[key]").replace(/[\w-]+\*{3,}[\w-]*/g, "[key]");
}
