import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIApplication,
  type APIMessage,
  DefaultRestOptions,
  DiscordAPIError,
  HTTPError,
  RateLimitError,
  REST,
  RESTJSONErrorCodes,
  type RequestData,
  type RouteLike,
  Routes,
} from "discord.js";
import { DeliveryError } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import { fetchThrough, type Proxies } from "../../util/proxy/index.js";
import { isAfter, parseHandle } from "./ids.js";

export const PAGE_SIZE = 100;
const TIMEOUT_MS = 10_000;
const PATIENCE_MS = 3000;
/** After losing more time than this, a process may have been frozen and its work taken over. */
export const TRUSTED_DELAY_MS = 2000;
/** Of the 50 requests that Discord allows each second, these are kept from previews and typing. */
const RESERVED_REQUESTS = 25;

type Method = "get" | "post" | "patch" | "delete";

export interface Request extends Pick<RequestData, "body" | "query" | "auth" | "files" | "signal"> {
  /** How long to wait for rate limits in all. */
  patienceMs?: number;
  /** Or until when, for requests that share their time. */
  deadline?: number;
}

/** For what is not worth waiting for. */
export const NO_WAITING: Request = { patienceMs: 0 };

/** Discord understood the request and said no. */
class Refusal extends DeliveryError {
  constructor(
    readonly discordCode: number | string,
    readonly status: number,
    reason: string,
  ) {
    super(
      discordCode === RESTJSONErrorCodes.UnknownMessage ? "message_gone" : "undeliverable",
      `Discord refused the request with code ${discordCode}: ${reason}`,
    );
  }
}

/** Discord failed, or could not be reached. */
export class Unavailable extends Error {}

/** With no codes, any refusal matches. */
export function isRefusal(error: unknown, ...codes: RESTJSONErrorCodes[]): error is Refusal {
  return error instanceof Refusal && (codes.length === 0 || codes.some((code) => code === error.discordCode));
}

/** Undefined where Discord refuses with one of these codes, or with any if none is given. */
export async function unlessRefused<T>(
  request: Promise<T>,
  ...codes: RESTJSONErrorCodes[]
): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isRefusal(error, ...codes)) return undefined;
    throw error;
  }
}

/**
 * Discord's REST API, with one attempt for each request. It does not share the gateway client's,
 * which loses its token when that client is destroyed.
 */
export class Api {
  private readonly rest: REST;

  constructor(
    token: string,
    readonly url: string | undefined,
    readonly proxies?: Proxies,
  ) {
    this.rest = new REST({
      ...(url && { api: url }),
      retries: 0,
      // Slack's SDK installs a newer undici's dispatcher, through which discord.js cannot send a form.
      makeRequest: (to, init) =>
        proxies || init.body instanceof FormData
          ? fetchThrough(proxies, to, init as RequestInit)
          : DefaultRestOptions.makeRequest(to, init),
      timeout: TIMEOUT_MS,
      rejectOnRateLimit: () => true,
      handlerSweepInterval: 60_000,
    }).setToken(token);
  }

  hasSpareQuota(): boolean {
    return Date.now() >= this.rest.globalReset || this.rest.globalRemaining > RESERVED_REQUESTS;
  }

  async call<T = unknown>(method: Method, route: RouteLike, request: Request = {}): Promise<T> {
    const { patienceMs = PATIENCE_MS, deadline = Date.now() + patienceMs, signal, ...data } = request;
    for (;;) {
      signal?.throwIfAborted();
      try {
        // The library's own time-out covers neither its queue nor the response's body.
        return (await this.rest[method](route, { ...data, signal: AbortSignal.timeout(TIMEOUT_MS) })) as T;
      } catch (error) {
        if (!(error instanceof RateLimitError)) throw translate(error);
        const waitMs = Math.ceil(Math.max(error.sublimitTimeout || error.timeToReset, 1));
        const resumeAt = Date.now() + waitMs;
        if (resumeAt > deadline) {
          throw new DeliveryError("rate_limited", `Discord asks for a wait of ${waitMs} ms.`, waitMs);
        }
        await sleep(waitMs, undefined, { signal });
        if (Date.now() - resumeAt > TRUSTED_DELAY_MS) {
          throw new DeliveryError("rate_limited", "The wait for Discord's rate limit overran.");
        }
      }
    }
  }

  application(): Promise<APIApplication> {
    return this.call("get", Routes.currentApplication());
  }

  message(handle: string, request?: Request): Promise<APIMessage> {
    return this.call("get", messageRoute(handle), request);
  }

  /** The page of messages next to an id, or else the latest, oldest first. */
  async messages(
    channelId: string,
    from: { before?: string; after?: string },
    request?: Request,
  ): Promise<APIMessage[]> {
    const query = new URLSearchParams({ ...from, limit: String(PAGE_SIZE) });
    const page = await this.call<APIMessage[]>("get", Routes.channelMessages(channelId), {
      ...request,
      query,
    });
    return page.sort((a, b) => (isAfter(a.id, b.id) ? 1 : -1));
  }
}

export function messageRoute(handle: string): RouteLike {
  const { channelId, messageId } = parseHandle(handle);
  return Routes.channelMessage(channelId, messageId);
}

/** The library's errors hold the request's body and URL, and so message text and interaction tokens. */
function translate(error: unknown): Error {
  if (error instanceof DiscordAPIError) return new Refusal(error.code, error.status, error.message);
  const cause = error instanceof HTTPError ? `status ${error.status}` : messageOf(error);
  return new Unavailable(`The request to Discord failed: ${cause}`);
}
