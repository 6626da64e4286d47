import { BadSample, ModelError, type ModelFailure, UnexplainedRefusal } from "../ports/model.js";
import { blankSecrets } from "../util/secrets.js";
import { ErrorResponse } from "./error-response.js";

type Verdict = ModelFailure | "bad_sample" | "unexplained";

/** An error's `code` or `type`, whole. Only a server writes these, so they decide before all else. */
const CODES: [Verdict, RegExp][] = [
  [
    "quota",
    /^(insufficient_(quota|balance|credits?|funds)|billing_\w+|credit_balance_\w+|\w*spend_limit\w*|budget_exceeded)$/,
  ],
  ["context_overflow", /^(context_length_exceeded|exceed_context_size_error)$/],
  [
    "filtered",
    /^(content_filter|content_policy_violation|invalid_prompt|bio_policy|data_inspection_failed)$/,
  ],
  ["unauthorized", /^invalid_api_key$/],
  ["unknown_model", /^(model_not_found|model_decommissioned|DeploymentNotFound)$/],
  ["bad_sample", /^(tool_use_failed|output_parse_failed)$/],
  ["unexplained", /^invalid_function_parameters$/],
];

const STATUSES: Record<number, Verdict> = { 401: "unauthorized", 402: "quota", 413: "context_overflow" };

/**
 * For the statuses that servers use for anything. Each is a phrase and never one word, since a refusal
 * may quote the names in a request, and a tool's property may be called anything.
 */
const WORDINGS: [Verdict, RegExp[]][] = [
  ["unexplained", [/invalid schema for|invalid json schema|json schema (is invalid|conversion failed)/i]],
  [
    "bad_sample",
    [
      /failed to (call a function|parse (tool call|input at pos))|error parsing tool call|tool call validation failed/i,
      /parser could not parse region/i,
    ],
  ],
  [
    "quota",
    [
      /insufficient (quota|balance|credit|funds)|insufficient_quota/i,
      /credit balance|spend(ing)? limit|budget (has been )?exceeded/i,
    ],
  ],
  [
    "context_overflow",
    [
      /context length exceeded|maximum (context|prompt) length|(than|exceeds) (the )?max_model_len/i,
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
      /not support (tools|tool (use|call)|function)|no endpoints found that support tool/i,
      /\b(tools?|tool.(use|calling|choice)|function.calling)['"`]? (is |are )?(not (supported|enabled)|unsupported)/i,
      /(unsupported param(eter)?|unrecognized request arguments? supplied): ['"]?tools\b(?![.[])/i,
      /--enable-auto-tool-choice|--jinja|function tools.*not supported/i,
    ],
  ],
  ["filtered", [/content (filter|policy|management policy|exists risk)|moderation.*flagged/i]],
  ["unauthorized", [/invalid api key|api key (not valid|invalid)|incorrect api key/i]],
  [
    "unknown_model",
    [
      /(unknown|invalid|no such) model|not a valid model|no models loaded|no endpoints found for/i,
      /(?<!['"`.])\bmodels?\b(?!['"`]).{0,120}(not found|not exist)/i,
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
  if (error instanceof BadSample || !(error instanceof ErrorResponse || error instanceof ModelError))
    return error;
  const message = redact(error.message, apiKey).slice(0, MAX_MESSAGE_LENGTH);
  if (error instanceof ModelError) return new ModelError(error.code, message, error.retryAfterMs);
  const verdict = judge(error, sentImages);
  if (verdict === "bad_sample") return new BadSample("malformed_call", message);
  if (verdict === "unexplained") return new UnexplainedRefusal(message);
  return new ModelError(
    verdict,
    verdict === "bad_request" ? `${message} ${CHECK_URL}` : message,
    error.retryAfterMs,
  );
}

function judge(response: ErrorResponse, sentImages: boolean): Verdict {
  const { status, codes, message, retryAfterMs } = response;
  const certain =
    CODES.find(([, pattern]) => codes.some((code) => pattern.test(code)))?.[0] ?? STATUSES[status ?? 0];
  if (certain) return certain;

  if (sentImages && NO_VISION.some((pattern) => pattern.test(message))) return "images_unsupported";
  const worded = WORDINGS.find(([, patterns]) => patterns.some((pattern) => pattern.test(message)));
  if (worded) return worded[0];
  // Gemini words its rate limit as OpenAI words a spent quota, but it names a wait.
  if (/exceeded your current quota/i.test(message) && retryAfterMs === undefined) return "quota";

  if (status === 403) return "unauthorized";
  if (status === 429 || codes.some((code) => /^(rate_limit\w*|slow_down|too_many_requests)$/.test(code))) {
    return "rate_limited";
  }
  // LM Studio says so inside a 200.
  if (status === 404 || status === 405 || /unexpected endpoint/i.test(message)) return "bad_request";
  if (response.isRefusal) return "unexplained";
  return /rate limit|too many requests/i.test(message) ? "rate_limited" : "server_error";
}

/** Servers echo a wrong key whole, or with its middle starred out. */
function redact(message: string, apiKey: string | undefined): string {
  // A placeholder such as "x" is no secret, and would be cut out of every word.
  if (!apiKey || apiKey.length < 4) return message;
  return blankSecrets(message, [apiKey], "[key]").replace(/[\w-]+\*{3,}[\w-]*/g, "[key]");
}
