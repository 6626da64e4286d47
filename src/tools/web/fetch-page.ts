import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { Agent, fetch, type Response } from "undici";
import { readApart } from "../../knowledge/readers/apart.js";
import { isReadable, toText } from "../../knowledge/readers/index.js";
import { messageOf, RefusedError } from "../../ports/errors.js";
import { type Proxies, proxyFor } from "../../util/proxy/index.js";
import { readWithin } from "../../util/read-within.js";
import { type Guard, isPublicAddress, notPublic } from "./addresses.js";
import { checkProxied } from "./proxied.js";

const MAX_REDIRECTS = 5;
const MAX_BYTES = 10 * 2 ** 20;
const TIMEOUT_MS = 20_000;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; Errand)",
  accept: "text/markdown, text/html, text/plain;q=0.9, */*;q=0.5",
};

export interface Page {
  /** After redirects. */
  url: string;
  title?: string;
  text: string;
}

export interface FetchOptions extends Partial<Guard> {
  signal: AbortSignal;
  /** Asked about each address that the page redirects to. */
  mayFollow?(url: string): boolean;
  /** For the whole download, redirects included. */
  timeoutMs?: number;
  proxies?: Proxies;
  /** Whether the operator has listed its domain. */
  isListed?(url: string): boolean;
}

/** A public page as text. Rejects with the signal's reason if aborted, otherwise with a `RefusedError`. */
export async function fetchPage(url: string, options: FetchOptions): Promise<Page> {
  const { href, bytes, mimeType } = await download(url, options);
  const document = await readApart(href, bytes, mimeType, options.signal);
  return { url: href, ...(document.title && { title: document.title }), text: toText(document) };
}

async function download(
  address: string,
  {
    signal,
    resolve = resolveWithDns,
    isAllowedAddress = isPublicAddress,
    mayFollow = () => true,
    timeoutMs = TIMEOUT_MS,
    proxies,
    isListed = () => false,
  }: FetchOptions,
): Promise<{ href: string; bytes: Uint8Array; mimeType: string }> {
  const guard = { resolve, isAllowedAddress };
  let url = checkUrl(URL.parse(address), guard);
  const deadline = AbortSignal.timeout(timeoutMs);
  const direct = { connect: { lookup: guardedLookup(guard), autoSelectFamily: true } };
  const dispatcher = proxies
    ? (await import("../../util/proxy/dispatcher.js")).createDispatcher(proxies, direct)
    : new Agent(direct);
  const request = { dispatcher, headers: HEADERS, signal: AbortSignal.any([signal, deadline]) };

  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (proxyFor(proxies, url)) await checkProxied(url, guard, isListed(url.href));
      const response = await fetch(url, { ...request, redirect: "manual" });
      const location = REDIRECTS.has(response.status) && response.headers.get("location");
      if (!location) return { href: url.href, ...(await readBody(url, response)) };
      await response.body?.cancel();
      // Headers arrive as Latin-1, but servers write UTF-8 in this one.
      url = checkUrl(URL.parse(Buffer.from(location, "latin1").toString(), url.href), guard);
      if (!mayFollow(url.href)) {
        throw new RefusedError(`It redirects to ${url.href}, which must be fetched by itself.`);
      }
    }
    throw new RefusedError(`The page redirects more than ${MAX_REDIRECTS} times.`);
  } catch (error) {
    signal.throwIfAborted();
    if (deadline.aborted) {
      throw new RefusedError(`${url.host} took more than ${timeoutMs / 1000} s to send the page.`);
    }
    const cause = rootCause(error);
    throw cause instanceof RefusedError
      ? cause
      : new RefusedError(`Cannot fetch from ${url.host}: ${messageOf(cause)}`);
  } finally {
    await dispatcher.destroy();
  }
}

function checkUrl(url: URL | null, { isAllowedAddress }: Guard): URL {
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new RefusedError("Only a full http or https URL can be fetched.");
  }
  if (url.username || url.password) {
    throw new RefusedError("A URL with a user name or password is not fetched.");
  }
  // A socket looks up only names, so an address is checked here.
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && !isAllowedAddress(host)) throw notPublic(url.hostname);
  return url;
}

/** The socket's own look-up, so no second answer from DNS can come between the check and the connection. */
function guardedLookup({ resolve, isAllowedAddress }: Guard): LookupFunction {
  return (hostname, _options, done) => {
    resolve(hostname).then(
      (found) => {
        const allowed = found.filter(isAllowedAddress).map((address) => ({ address, family: isIP(address) }));
        done(allowed.length > 0 ? null : notPublic(hostname), allowed);
      },
      () => done(new RefusedError(`The host ${hostname} was not found.`), []),
    );
  };
}

async function resolveWithDns(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}

async function readBody(url: URL, response: Response): Promise<{ bytes: Uint8Array; mimeType: string }> {
  if (!response.ok) throw new RefusedError(`${url.host} answered with HTTP status ${response.status}.`);
  const mimeType = response.headers.get("content-type") ?? (isReadable(url.href) ? "" : "text/html");
  if (!isReadable(url.href, mimeType)) {
    throw new RefusedError(`${url.href} is of an unsupported type (${mimeType.slice(0, 100)}).`);
  }
  const tooLarge = (): Error => new RefusedError(`${url.href} is larger than ${MAX_BYTES / 2 ** 20} MB.`);
  // These are the bytes after decompression.
  return { bytes: await readWithin(response.body, MAX_BYTES, tooLarge), mimeType };
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause ? rootCause(error.cause) : error;
}
