import type { ClientRequestArgs } from "node:http";
import type { Socket } from "node:net";
import type { Dispatcher } from "undici";
import { type Proxies, ProxyError, type ProxyServer } from "./routes.js";

// What connects is imported on first use, so a bot with no proxy never loads it.

export { type Proxies, ProxyError, type ProxyServer, proxyFor, withProxyVariables } from "./routes.js";

export async function dispatcherFor(proxies: Proxies): Promise<Dispatcher> {
  return (await import("./dispatcher.js")).sharedDispatcher(proxies);
}

/** Node's `fetch`. A proxy's fault is thrown as it is, since "fetch failed" names no cause. */
export async function fetchThrough(
  proxies: Proxies | undefined,
  url: string | URL,
  init?: RequestInit,
): Promise<Response> {
  if (!proxies) return fetch(url, init);
  const dispatcher: unknown = await dispatcherFor(proxies);
  return fetch(url, { ...init, dispatcher } as RequestInit).catch((error: Error) => {
    throw error.cause instanceof ProxyError ? error.cause : error;
  });
}

export async function tunnelTo(proxy: ProxyServer, url: URL): Promise<Socket> {
  return (await import("./connect.js")).openTunnel(proxy, url);
}

/** For `node:http`, which waits for the callback when it is given no socket at once. */
export function connectionFrom(open: () => Promise<Socket>): ClientRequestArgs["createConnection"] {
  return (_options, done) => {
    open().then((socket) => done(null, socket), done as (error: Error) => void);
    return undefined;
  };
}

/** For every `fetch` in the process, so only for a process that is Errand's own. */
export async function proxyWholeProcess(proxies: Proxies): Promise<void> {
  const [{ setGlobalDispatcher }, { createDispatcher }] = await Promise.all([
    import("undici"),
    import("./dispatcher.js"),
  ]);
  setGlobalDispatcher(createDispatcher(proxies));
}
