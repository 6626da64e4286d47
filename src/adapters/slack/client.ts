import {
  type BlocksValidateResponse,
  type WebAPICallResult,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import { DeliveryError, isRateLimit } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import { lightFetch } from "../../util/light-fetch.js";
import type { Proxies } from "../../util/proxy/index.js";
import { bucketOf, type Quota } from "./quota.js";

/** After these, the call may or may not have taken effect. */
const PASSING_ERRORS = new Set([
  "fatal_error",
  "internal_error",
  "org_login_required",
  "request_timeout",
  "service_unavailable",
  "team_added_to_org",
]);
const RATE_ERRORS = new Set(["ratelimited", "rate_limited", "message_limit_exceeded"]);

/** Slack said no, and did nothing. */
export class Refusal extends DeliveryError {
  constructor(
    method: string,
    readonly reason: string,
    /** The scope that is missing, if that is the reason. */
    readonly needed?: string,
    /** What Slack found wrong with the request, where it says. */
    readonly faults: string[] = [],
  ) {
    super(
      reason === "message_not_found" ? "message_gone" : "undeliverable",
      `Slack refused ${method}: ${reason}`,
    );
  }
}

export function isRefusal(error: unknown, ...reasons: string[]): boolean {
  return error instanceof Refusal && reasons.includes(error.reason);
}

/** A `catch` handler that lets only these refusals pass as harmless. */
export function ignoring(...reasons: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!isRefusal(error, ...reasons)) throw error;
  };
}

/** For reads: a dropped connection or a time-out gets a second try. */
export function twice<Result>(read: () => Promise<Result>): Promise<Result> {
  return read().catch((error: unknown) => (error instanceof DeliveryError ? Promise.reject(error) : read()));
}

/** Follows Slack's cursors, for at most `maxPages`. */
export async function* pagesOf<P extends WebAPICallResult>(
  maxPages: number,
  read: (cursor: string | undefined) => Promise<P>,
): AsyncGenerator<P> {
  let cursor: string | undefined;
  for (let count = 0; count < maxPages; count++) {
    const page = await twice(() => read(cursor));
    yield page;
    cursor = page.response_metadata?.next_cursor;
    if (!cursor) return;
  }
}

/** Puts Slack's own refusals in words for the requester. */
export function explain(error: unknown): never {
  if (isRateLimit(error)) {
    throw new RefusedError(`${error.message}. Try again in ${Math.ceil(error.retryAfterMs / 1000)} s.`);
  }
  if (error instanceof Refusal && error.reason === "missing_scope") {
    const scope = error.needed ? `the scope ${error.needed}` : "a scope";
    throw new RefusedError(`The Slack app lacks ${scope}. An admin must add it, and reinstall the app.`);
  }
  throw error instanceof DeliveryError ? new RefusedError(`${error.message}.`) : error;
}

/**
 * A Web API client that makes one attempt at each call. Left to itself the SDK repeats a post whose
 * reply was lost, and pauses every method when one of them gets a 429.
 */
export class SlackClient extends WebClient {
  #scopes: string[] | undefined;

  constructor(
    token: string,
    private readonly quota: Quota,
    options: WebClientOptions & { timeout: number },
    readonly proxies?: Proxies,
  ) {
    super(token, {
      ...options,
      fetch: (url, init) => lightFetch(url, init, proxies),
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
    });
  }

  /** As Slack's latest reply had it, so a reinstall needs no restart. True until one has said. */
  isGranted(scope: string): boolean {
    return this.#scopes?.includes(scope) ?? true;
  }

  override async apiCall(method: string, options: Record<string, unknown> = {}): Promise<WebAPICallResult> {
    const bucket = bucketOf(method, options.channel);
    if (this.quota.waitMs(bucket) > 0) throw rateLimit(method, this.quota.waitMs(bucket));
    this.quota.spend(bucket);
    try {
      const result = await super.apiCall(method, options);
      this.#noteScopes(result);
      return result;
    } catch (error) {
      if (error instanceof WebAPIPlatformError) this.#noteScopes(error.data);
      const waitMs = requestedWaitMs(error);
      if (waitMs === undefined) throw asRefusal(method, error) ?? error;
      this.quota.block(bucket, waitMs);
      throw rateLimit(method, waitMs);
    }
  }

  #noteScopes({ response_metadata }: WebAPICallResult): void {
    this.#scopes = response_metadata?.scopes ?? this.#scopes;
  }
}

export function asRefusal(method: string, error: unknown): Refusal | undefined {
  if (!(error instanceof WebAPIPlatformError)) return undefined;
  // The SDK reports a body that is not JSON, such as a proxy's error page, as if it were an error code.
  const { error: reason = "", needed, errors } = error.data as BlocksValidateResponse;
  if (!/^\w+$/.test(reason) || PASSING_ERRORS.has(reason)) return undefined;
  const faults = Array.isArray(errors)
    ? errors.map(({ message, pointer }) => `${message} at ${pointer}`)
    : [];
  return new Refusal(method, reason, needed, faults);
}

function requestedWaitMs(error: unknown): number | undefined {
  if (error instanceof WebAPIRateLimitedError) return error.retryAfter * 1000;
  if (error instanceof WebAPIPlatformError && RATE_ERRORS.has(error.data.error)) {
    return (error.data.response_metadata?.retryAfter ?? 1) * 1000;
  }
  return undefined;
}

function rateLimit(method: string, waitMs: number): DeliveryError {
  return new DeliveryError("rate_limited", `Slack is rate-limiting ${method}`, waitMs);
}
