import { ReadableStream } from "node:stream/web";
import { type FetchLike, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { Agent, fetch as undiciFetch } from "undici";
import type { McpServerConfig } from "../../config/mcp.js";
import { lightFetch } from "../../util/light-fetch.js";
import { unmarkNumbers } from "../../util/long-numbers.js";
import { dispatcherFor } from "../../util/proxy/index.js";
import { markEvents, markIncoming } from "./exact-wire.js";
import { AnswerTooLarge, limitEvents, readWhole } from "./limit.js";

/** Node's own `fetch` gives up after five silent minutes, and a tool may be allowed longer. */
const direct = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
/** Ends a half-read event, under a name that the SDK ignores. */
const DISCARD_EVENT = "\nevent: discarded\n\n";

/**
 * The `fetch` of a remote server's session. An answer past the limit fails the request that it
 * belongs to. In a stream opened by GET it could be any request's, so `onOverflow` is told.
 */
export function createFetch(onOverflow: () => void, server?: McpServerConfig): FetchLike {
  const proxies = server?.transport === "stdio" ? undefined : server?.proxies;
  return async (target, init = {}) => {
    const posted = typeof init.body === "string" ? init.body : undefined;
    const { ok, status, statusText, url, headers, body } = await (posted
      ? lightFetch(target, { ...init, body: unmarkNumbers(posted) }, proxies)
      : undiciFetch(target, {
          ...(init as object),
          dispatcher: proxies ? await dispatcherFor(proxies) : direct,
        }));
    const chunks = body ?? ReadableStream.from([]);
    let whole: Promise<string> | undefined;
    let events: unknown;
    const text = (): Promise<string> =>
      (whole ??= readWhole(chunks).then((bytes) => new TextDecoder().decode(bytes)));
    const cutOff = (): Uint8Array => {
      if (!posted) onOverflow();
      return Buffer.from(DISCARD_EVENT + (posted ? errorEventFor(posted) : ""));
    };

    const isStream = ok && (!posted || /^text\/event-stream/i.test(headers.get("content-type") ?? ""));
    // Read here, since the SDK hides a failure to read any body but a result.
    if (!isStream) await text().catch((error) => error instanceof AnswerTooLarge && Promise.reject(error));
    return {
      ok,
      status,
      statusText,
      url,
      headers,
      text,
      json: async () => JSON.parse(markIncoming(await text())),
      // Only an event stream needs the costly web stream.
      get body() {
        events ??= isStream ? ReadableStream.from(markEvents(limitEvents(chunks, cutOff))) : null;
        return events;
      },
    } as Response;
  };
}

/** Given an answer, the SDK does not resume the stream, which would bring the same event again. */
function errorEventFor(request: string): string {
  const error = { code: ProtocolErrorCode.InternalError, message: new AnswerTooLarge().message };
  return `data: ${JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(request).id, error })}\n\n`;
}
