import http, { type ClientRequest, type RequestOptions } from "node:http";
import https from "node:https";
import { type WebSocketManager, WebSocketShardEvents } from "@discordjs/ws";
import { connectionFrom, fetchThrough, type Proxies, proxyFor, tunnelTo } from "../../util/proxy/index.js";

/**
 * @discordjs/ws passes no agent to `ws`. It does announce each connection just before `ws` makes its
 * request, with nothing awaited between. So Node's `request` is replaced for that one call, and no other
 * code sees the change. The version is pinned for that announcement too.
 */
export function proxyGateway(manager: WebSocketManager, proxies: Proxies): void {
  manager.options.rest.options.makeRequest = (url, init) => fetchThrough(proxies, url, init as RequestInit);
  manager.on(WebSocketShardEvents.Debug, ({ message }) => {
    const url = URL.parse(/^Connecting to (\S+)$/.exec(message)?.[1] ?? "");
    const proxy = url && proxyFor(proxies, url);
    if (!proxy) return;
    const createConnection = connectionFrom(() => tunnelTo(proxy, url));
    addToNextRequest(url.protocol === "wss:" ? https : http, { createConnection });
  });
}

function addToNextRequest(
  module: { request(options: RequestOptions): ClientRequest },
  added: RequestOptions,
): void {
  const { request } = module;
  const restore = (): void => void Object.assign(module, { request });
  module.request = (options) => {
    restore();
    return request({ ...options, ...added });
  };
  // In case `ws` refuses the address, and makes no request.
  queueMicrotask(restore);
}
