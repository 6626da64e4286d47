import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { MAKE_API_TOKEN } from "../../config/environment.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Observer } from "../../ports/observer.js";
import { type AppOptions, createApp, isPublic } from "./app.js";
import { Metrics } from "./metrics.js";

export const DEFAULT_PORT = 3000;
/** A request that is under way ends within the store's time-out. */
const CLOSE_MS = 3000;

export interface Listener {
  url: string;
  observer: Observer;
  close(): Promise<void>;
}

/** The one port: platforms' events, webhooks, sign-ins, health, metrics, the API and the console. */
export async function listen(options: AppOptions): Promise<Listener> {
  const { variables, settings, web, routes, backend, log } = options;
  const { port = DEFAULT_PORT, host, token } = variables;
  if (web && !token) {
    const key = settings.console ? "http.console" : "http.api";
    throw new SetupError(`${key} is on in errand.yaml, so .env needs ERRAND_API_TOKEN. ${MAKE_API_TOKEN}`);
  }

  const metrics = new Metrics(backend.store);
  const app = createApp(options, metrics);
  // By default it would replace Request and Response for the SDKs and users' tools too.
  const serveApp = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => {
    const route = routes.find(({ path }) => request.method === "POST" && request.url?.split("?")[0] === path);
    void (route?.listener ?? serveApp)(request, response);
  });

  const address = host ?? (isPublic(options) ? "0.0.0.0" : "127.0.0.1");
  try {
    await once(server.listen(port, address), "listening");
  } catch (error) {
    throw new SetupError(
      `Cannot listen on ${address}:${port} (${messageOf(error)}). Set PORT or HOST to a free address.`,
    );
  }
  const serving = { api: settings.api, console: settings.console, events: routes.map(({ path }) => path) };
  const webhooks = options.webhooks && [...options.webhooks.current().keys()];
  log.info({ url: urlOf(server), ...serving, webhooks }, "listening");
  return { url: urlOf(server), observer: metrics, close: () => close(server) };
}

function urlOf(server: Server): string {
  const { address, port } = server.address() as AddressInfo;
  if (address === "0.0.0.0" || address === "::") return `http://localhost:${port}/`;
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}/`;
}

async function close(server: Server): Promise<void> {
  // Closing ends only the connections that are idle at that moment.
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_MS);
  await once(server.close(), "close");
  clearInterval(sweep);
  clearTimeout(deadline);
}
