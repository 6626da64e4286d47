import { type IncomingMessage, type RequestOptions, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import {
  connectionFrom,
  type Proxies,
  ProxyError,
  type ProxyServer,
  proxyFor,
} from "../../util/proxy/index.js";
import type { Mask } from "../../util/secrets.js";
import { ToolError } from "../define-tool.js";
import type { ToolFile } from "../results/tool-file.js";
import { readBody } from "./http-body.js";
import type { HttpRequest } from "./http-request.js";

const MOST_REDIRECTS = 5;
/** These ask for the same request again. Browsers follow the others with a GET, so servers send them after a write. */
const SEND_AGAIN = [307, 308];
const REDIRECTS = [...SEND_AGAIN, 301, 302, 303];

export type Answer = string | [heading: string, file: ToolFile];

interface HttpOptions {
  isWrite: boolean;
  proxies?: Proxies;
  mask: Mask;
  signal: AbortSignal;
}

/** Sends the request and gives its answer. A write whose outcome is unknown throws a plain `Error`. */
export async function sendRequest(request: HttpRequest, options: HttpOptions): Promise<Answer> {
  const { isWrite, mask } = options;
  const Unsure = isWrite ? Error : ToolError;
  let { url } = request;

  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await exchange({ ...request, url }, options);
    const { statusCode: status = 0, statusMessage, headers } = response;
    const heading = mask.apply(`HTTP ${status} ${statusMessage}`).trim();

    if (!REDIRECTS.includes(status)) {
      const body = await readBody(response, url, mask).catch((error: unknown) => {
        throw new Error(`The server answered ${status}, but then broke off (${codeOf(error)}).`);
      });
      if (status < 300 && typeof body !== "string") return [heading, body];
      const text = `${heading}\n${typeof body === "string" ? body : "(binary data, not shown)"}`.trimEnd();
      if (status < 300) return text;
      throw status >= 400 && status < 500 ? new ToolError(text) : new Unsure(text);
    }

    response.destroy();
    const isMoved = SEND_AGAIN.includes(status) || (status === 301 && !isWrite);
    const next = headers.location ? URL.parse(headers.location, url.href) : null;
    if (next?.origin === url.origin && (isMoved || (!isWrite && request.body === undefined))) {
      url = next;
      continue;
    }
    // Another site must get neither the credentials nor a way to choose what Errand fetches.
    const place = next?.origin === url.origin ? next.pathname : (next?.origin ?? "nowhere");
    const text = `${heading}, leading to ${mask.apply(place)}. The redirect was not followed.`;
    throw isMoved ? new ToolError(text) : new Unsure(text);
  }
  throw new ToolError(`The server redirected more than ${MOST_REDIRECTS} times.`);
}

/** Each request has a connection of its own, so a failure before that opens proves that nothing was sent. */
async function exchange(
  { method, url, headers, body }: HttpRequest,
  { proxies, mask, signal }: HttpOptions,
): Promise<IncomingMessage> {
  const isTls = url.protocol === "https:";
  const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
  const proxy = proxyFor(proxies, url);
  const route = proxy ? await routeThrough(proxy, url) : { agent: false };
  const options = { ...route, method, headers: { ...headers, ...length, ...route.headers }, signal };
  return new Promise((resolve, reject) => {
    let isConnected = false;
    (isTls ? requestHttps : requestHttp)(url, options)
      .on("socket", (socket) => {
        // A proxy's is handed over once it is open.
        if (proxy) isConnected = true;
        else socket.once(isTls ? "secureConnect" : "connect", () => (isConnected = true));
      })
      .on("response", (response) => {
        if (!proxy || isTls || response.statusCode !== 407) return resolve(response);
        response.destroy();
        reject(stoppedBy(ProxyError.refusal(proxy, 407, url.host), mask));
      })
      .on("error", (error) => {
        if (error instanceof ProxyError) reject(stoppedBy(error, mask));
        else if (isConnected)
          reject(new Error(`The connection ended before an answer came (${codeOf(error)}).`));
        else {
          reject(new ToolError(`The server could not be reached (${codeOf(error)}), so nothing was sent.`));
        }
      })
      .end(body);
  });
}

async function routeThrough(proxy: ProxyServer, url: URL): Promise<RequestOptions> {
  const { connectToProxy, credentialsFor, openTunnel } = await import("../../util/proxy/connect.js");
  if (url.protocol === "https:") {
    return { defaultPort: 443, createConnection: connectionFrom(() => openTunnel(proxy, url)) };
  }
  return {
    defaultPort: 80,
    path: url.origin + url.pathname + url.search,
    headers: credentialsFor(proxy),
    createConnection: connectionFrom(() => connectToProxy(proxy)),
  };
}

const stoppedBy = ({ message }: ProxyError, mask: Mask): ToolError =>
  new ToolError(`${mask.apply(message)} Nothing was sent.`);

/** Not the message, which names a host that may have come from a variable. */
function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "no code";
}
