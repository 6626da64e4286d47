import { APIError } from "openai";
import { isObject, type JsonObject } from "../ports/json.js";
import { asNumber, asObject, asText } from "./loose-json.js";

const MAX_LENGTH = 2000;
/** A tool may be called anything, so its name is no sign of the cause: think of `billing__refund`. */
const TOOL_NAME = /(?<=\b(?:function|(?:call|for|unknown) tool) )(?:['"`][\w-]+['"`]|[\w-]*_[\w-]*)/gi;
const PASSING = [408, 409, 429];
/** llama.cpp answers 500 when a chat template refuses a request. */
const TEMPLATE_ERROR = /jinja exception|roles must alternate/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** An error that the server reported, by HTTP status or inside a stream. */
export class ErrorResponse extends APIError {
  /** The code, type, parameter and message together: servers put the cause in any of them. */
  readonly text: string;
  /** Its `code` and `type`. */
  readonly codes: string[];
  /** The request is at fault, so sending it again unchanged cannot help. */
  readonly isRefusal: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(body: unknown, httpStatus?: number, headers?: Headers) {
    const error = unwrap(body);
    const message = explanation(error);
    const status = httpStatus ?? asNumber(error.code);
    super(status, undefined, message, headers);
    this.text = [error.code, error.type, error.param, message.replace(TOOL_NAME, "")].map(asText).join(" ");
    this.codes = [error.code, error.type].map(asText);
    const isClientError =
      status === undefined
        ? /invalid_request/.test(this.codes.join())
        : status < 500 && !PASSING.includes(status);
    this.isRefusal = isClientError || TEMPLATE_ERROR.test(message);
    this.retryAfterMs = waitInHeaders(headers) ?? waitInWords(message);
  }
}

/** OpenAI nests the error, Gemini puts that in an array, vLLM leaves it bare and Ollama sends a string. */
function unwrap(body: unknown): JsonObject {
  if (Array.isArray(body)) return unwrap(body[0]);
  if (!isObject(body)) return { message: asText(body) };
  if (isObject(body.error)) return body.error;
  return { ...body, message: body.message ?? body.error ?? body.detail ?? "" };
}

/** Python servers quote the request under `input`. That is people's text, so it is left out. */
function explanation({ message, metadata }: JsonObject): string {
  const own = typeof message === "object" ? JSON.stringify(message, withoutInput) : asText(message);
  const upstream = asText(asObject(metadata).raw);
  return `${own} ${upstream}`
    .replace(/'input': .*|input_value=.*/s, "")
    .slice(0, MAX_LENGTH)
    .trim();
}

function withoutInput(key: string, value: unknown): unknown {
  return key === "input" ? undefined : value;
}

function waitInHeaders(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const waitMs = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ].find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, Math.ceil(waitMs));
}

/** Such as "try again in 1m30.5s" or "retry after 6 seconds". */
function waitInWords(message: string): number | undefined {
  const [, duration] =
    /(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|[smh]))+)/i.exec(message) ?? [];
  if (!duration) return undefined;
  let waitMs = 0;
  for (const [, amount, unit = ""] of duration.matchAll(/([\d.]+) ?(ms|[smh])/g)) {
    waitMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return Math.ceil(waitMs);
}
