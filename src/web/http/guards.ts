import { createHash, timingSafeEqual } from "node:crypto";
import { isIP, isIPv6 } from "node:net";
import type { HttpBindings } from "@hono/node-server";
import type { Context, MiddlewareHandler } from "hono";
import ipaddr from "ipaddr.js";
import { ApiError } from "./errors.js";

type Env = { Bindings: HttpBindings };

export interface Exposure {
  /** `HOST`, if it was set. */
  host: string | undefined;
  /** `http.hosts`. */
  publicHosts: string[];
  /** Then the port is open to the internet. */
  takesEvents: boolean;
  token: string | undefined;
}

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];
const PROXY_HEADERS = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

/** Keeps out other machines, other sites' pages, and names that were pointed at this machine. */
export function requireKnownCaller(exposure: Exposure): MiddlewareHandler<Env> {
  const { host, publicHosts } = exposure;
  const names = knownNames(exposure);
  return (context, next) => {
    // The listener may be on every address for a platform's events.
    if (!host && !isFromLoopback(context)) forbid("Only this machine is served. Set HOST to serve others.");
    const target = targetOf(context);
    if (!target || !names.includes(target.hostname)) {
      forbid("This host name is not served. Add it to http.hosts in errand.yaml.");
    }
    if (isProxied(context) && publicHosts.length === 0) {
      forbid("This request came through a proxy. Add its host name to http.hosts in errand.yaml.");
    }

    const origin = context.req.header("origin");
    const page = URL.parse(origin ?? "");
    if (origin !== undefined && page?.host !== target.host && !publicHosts.includes(page?.hostname ?? "")) {
      forbid("Pages of another origin may not call Errand.");
    }
    return next();
  };
}

export function requireToken({ token }: Exposure): MiddlewareHandler<Env> {
  return (context, next) => {
    if (hasToken(context, token)) return next();
    throw new ApiError("unauthorized", "Send the header Authorization: Bearer, with ERRAND_API_TOKEN.");
  };
}

/** A scraper on the same machine or private network need not hold a token that can also approve. */
export function requireScraper(exposure: Exposure): MiddlewareHandler<Env> {
  const { host, takesEvents, token } = exposure;
  const names = knownNames(exposure);
  return (context, next) => {
    const name = targetOf(context)?.hostname ?? "";
    // Any other name may be a web page's, pointed at this machine.
    const isKnown = names.includes(name) || isIP(name.replace(/^\[|\]$/g, "")) !== 0;
    const isLocal = isFromLoopback(context) && LOOPBACK_NAMES.includes(name);
    const isNear = !isProxied(context) && (isLocal || (host !== undefined && !takesEvents));
    if ((isNear && isKnown) || hasToken(context, token)) return next();
    const message = isNear
      ? "Add this host name to http.hosts in errand.yaml, or send ERRAND_API_TOKEN as a bearer token."
      : "From here, metrics need ERRAND_API_TOKEN as a bearer token.";
    throw new ApiError("unauthorized", message);
  };
}

function knownNames({ host, publicHosts }: Exposure): string[] {
  const ownNames = host ? [isIPv6(host) ? `[${host}]` : host.toLowerCase()] : [];
  return [...LOOPBACK_NAMES, ...ownNames, ...publicHosts];
}

function hasToken(context: Context<Env>, token: string | undefined): boolean {
  const [, given] = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "") ?? [];
  // Hashes are of one length, so not even the token's length shows in the timing.
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return token !== undefined && given !== undefined && timingSafeEqual(hash(given), hash(token));
}

function isFromLoopback({ env }: Context<Env>): boolean {
  const { remoteAddress = "" } = env.incoming.socket;
  return ipaddr.isValid(remoteAddress) && ipaddr.process(remoteAddress).range() === "loopback";
}

const isProxied = ({ req }: Context<Env>): boolean => PROXY_HEADERS.some((name) => req.header(name));

const targetOf = ({ req }: Context<Env>): URL | null => URL.parse(`http://${req.header("host") ?? ""}`);

function forbid(message: string): never {
  throw new ApiError("forbidden", message);
}
