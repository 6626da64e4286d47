import { Agent, buildConnector, type Dispatcher } from "undici";
import { connectToProxy, credentialsFor, handOver, openTunnel } from "./connect.js";
import { isSecure, type Proxies, ProxyError, type ProxyServer, proxyFor } from "./routes.js";

interface Options extends Pick<Agent.Options, "headersTimeout" | "bodyTimeout"> {
  /** For the connections that pass no proxy. */
  connect?: Partial<buildConnector.BuildOptions>;
}

/** Tunnels HTTPS. Plain HTTP is given to the proxy to forward, since most allow tunnels only to port 443. */
export function createDispatcher(proxies: Proxies, options: Options = {}): Dispatcher {
  const direct = buildConnector(options.connect ?? {});
  const agent = new Agent({
    ...options,
    connect(target, done) {
      const url = new URL(`${target.protocol}//${target.host}`);
      const proxy = proxyFor(proxies, url);
      if (proxy) handOver(isSecure(url) ? openTunnel(proxy, url) : connectToProxy(proxy), done);
      else direct(target, done);
    },
  });
  return agent.compose((dispatch) => (request, handler) => {
    const url = new URL(request.origin ?? "");
    const proxy = isSecure(url) ? undefined : proxyFor(proxies, url);
    if (!proxy) return dispatch(request, handler);
    const headers = [...listOf(request.headers), ...Object.entries(credentialsFor(proxy)).flat()] as string[];
    return dispatch(
      { ...request, path: url.origin + request.path, headers },
      failingOn407(handler, proxy, url),
    );
  });
}

/** Names and values in turn, from any of the forms that undici takes. */
function listOf(headers: Dispatcher.DispatchOptions["headers"]): unknown[] {
  if (!headers || Array.isArray(headers)) return headers ?? [];
  return (Symbol.iterator in headers ? [...headers] : Object.entries(headers)).flat();
}

/** An SDK would take that status for the server's own. */
function failingOn407(
  handler: Dispatcher.DispatchHandler,
  proxy: ProxyServer,
  url: URL,
): Dispatcher.DispatchHandler {
  return {
    onRequestStart: (...start) => handler.onRequestStart?.(...start),
    onRequestUpgrade: (...upgrade) => handler.onRequestUpgrade?.(...upgrade),
    onResponseStart(controller, status, ...rest) {
      if (status === 407) controller.abort(ProxyError.refusal(proxy, status, url.host));
      else handler.onResponseStart?.(controller, status, ...rest);
    },
    onResponseData: (...data) => handler.onResponseData?.(...data),
    onResponseEnd: (...end) => handler.onResponseEnd?.(...end),
    onResponseError: (...error) => handler.onResponseError?.(...error),
  };
}

const shared = new Map<string, Dispatcher>();

/** One pool for all of Errand's clients. It has no time limits, so callers must pass a signal. */
export function sharedDispatcher(proxies: Proxies): Dispatcher {
  const key = JSON.stringify(proxies);
  const dispatcher = shared.get(key) ?? createDispatcher(proxies, { headersTimeout: 0, bodyTimeout: 0 });
  shared.set(key, dispatcher);
  return dispatcher;
}
