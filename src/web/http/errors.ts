import type { ErrorHandler } from "hono";
import type { Log } from "../../ports/log.js";

const STATUSES = {
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  too_large: 413,
  busy: 429,
  unavailable: 503,
} as const;

/** The message is for the caller. */
export class ApiError extends Error {
  override readonly name = "ApiError";

  constructor(
    readonly code: keyof typeof STATUSES,
    message: string,
  ) {
    super(message);
  }
}

const UNEXPECTED = new ApiError("unavailable", "Errand could not answer just now. Its log says why.");

export function answerErrors(log: Log): ErrorHandler {
  return (error, context) => {
    if (!(error instanceof ApiError)) log.warn({ err: error }, "HTTP request failed");
    const { code, message } = error instanceof ApiError ? error : UNEXPECTED;
    const retryable = code === "busy" || code === "unavailable";
    if (retryable) context.header("Retry-After", "1");
    if (code === "unauthorized") context.header("WWW-Authenticate", "Bearer");
    return context.json({ error: { code, message, retryable } }, STATUSES[code]);
  };
}
