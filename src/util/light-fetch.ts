import { Readable } from "node:stream";
import { arrayBuffer, json, text } from "node:stream/consumers";
import { request } from "undici";
import { dispatcherFor, fetchThrough, type Proxies } from "./proxy/index.js";

/** As much of a `Response` as the SDKs read, with a Node stream for its body. */
export interface LightResponse
  extends Pick<
    Response,
    "ok" | "status" | "statusText" | "url" | "headers" | "arrayBuffer" | "json" | "text"
  > {
  body: Readable;
}

const REDIRECTS = [301, 302, 303, 307, 308];

/**
 * A `fetch` for SDKs that post text. It spares the web streams, which take most of the CPU time of a
 * request. It has no time limit of its own, so callers must pass a signal.
 */
export async function lightFetch(
  url: string | URL,
  init: RequestInit = {},
  proxies?: Proxies,
): Promise<LightResponse> {
  const { method, body, signal, redirect = "follow" } = init;
  if (typeof body !== "string") return fullFetch(url, init, proxies);
  const headers = Object.fromEntries(
    init.headers instanceof Headers ? init.headers : new Headers(init.headers),
  );
  headers["accept-encoding"] = "identity";
  const dispatcher = proxies && (await dispatcherFor(proxies));
  const reply = await request(url, {
    method,
    headers,
    body,
    signal,
    dispatcher,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  const { statusCode: status, statusText } = reply;
  if (redirect !== "manual" && REDIRECTS.includes(status)) {
    // `fetch` knows which headers may follow a redirect. It asks again, so a write must pass "manual".
    await reply.body.dump();
    return fullFetch(url, init, proxies);
  }
  const received = new Headers();
  for (const name in reply.headers) received.append(name, String(reply.headers[name]));
  return responseOf({ status, statusText, url: String(url), headers: received }, reply.body);
}

async function fullFetch(url: string | URL, init: RequestInit, proxies?: Proxies): Promise<LightResponse> {
  const response = await fetchThrough(proxies, url, init);
  // The stream may fail before anyone reads it, and then tells its first reader.
  const body = response.body ? Readable.fromWeb(response.body).on("error", () => {}) : Readable.from([]);
  return responseOf(response, body);
}

function responseOf(
  { status, statusText, url, headers }: Pick<Response, "status" | "statusText" | "url" | "headers">,
  body: Readable,
): LightResponse {
  return {
    ok: status >= 200 && status < 300,
    status,
    statusText,
    url,
    headers,
    body,
    arrayBuffer: () => arrayBuffer(body),
    json: () => json(body),
    text: () => text(body),
  };
}
