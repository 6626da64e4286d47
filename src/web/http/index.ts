import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { MAKE_API_TOKEN } from "../../config/environment.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Observer } from "../../ports/observer.js";
import { Health } from "../operator/health/index.js";
import type { Parts } from "../operator/health/parts.js";
import { createApp, isPublic, type ListenerOptions, type Served } from "./app.js";
import { Metrics } from "./metrics.js";

export const DEFAULT_PORT = 3000;
/** A request that is under way ends within the store's time-out. */
const CLOSE_MS = 3000;

export interface Listener {
  readonly url: string;
  observer: Observer;
  /** From now on. Requests that are under way end as they began. If it rejects, nothing has changed. */
  serve(served: Served): Promise<void>;
  close(): Promise<void>;
}

/** The one port: platforms' events, webhooks, sign-ins, health, metrics, the API and the console. */
export async function listen(parts: Parts, options: ListenerOptions, first: Served): Promise<Listener> {
  const { variables, routes, log } = options;
  const { backend, adapters } = parts;
  const metrics = new Metrics(backend.store);
  const health = new Health(parts);
  const addressFor = (served: Served): string =>
    variables.host ?? (isPublic({ ...options, ...served }) ? "0.0.0.0" : "127.0.0.1");

  function appFor(served: Served): RequestListener {
    if (served.web && !variables.token) {
      const key = served.settings.console ? "http.console" : "http.api";
      throw new SetupError(`${key} is on in errand.yaml, so .env needs ERRAND_API_TOKEN. ${MAKE_API_TOKEN}`);
    }
    const app = createApp({ ...options, ...served, backend, adapters, health, metrics });
    // By default it would replace Request and Response for the SDKs and users' tools too.
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  }

  async function open(port: number, served: Served): Promise<Server> {
    const address = addressFor(served);
    const opened = createServer((request, response) => {
      const route = routes.find(
        ({ path }) => request.method === "POST" && request.url?.split("?")[0] === path,
      );
      void (route?.listener ?? current.app)(request, response);
    });
    await once(opened.listen(port, address), "listening").catch((error: unknown) => {
      throw new SetupError(
        `Cannot listen on ${address}:${port} (${messageOf(error)}). Set PORT or HOST to a free address.`,
      );
    });
    const { api, console } = served.settings;
    const webhooks = served.webhooks && [...served.webhooks.current().keys()];
    log.info(
      { url: urlOf(opened), api, console, events: routes.map(({ path }) => path), webhooks },
      "listening",
    );
    return opened;
  }

  let current = { served: first, app: appFor(first) };
  let server = await open(variables.port ?? DEFAULT_PORT, first);
  let url = urlOf(server);
  const { outcomes } = health;
  const stopSharing = health.share(new URL(url).port, () => current.served.settings.console);
  return {
    get url() {
      return url;
    },
    observer: {
      committed(activity) {
        metrics.committed(activity);
        outcomes.committed(activity);
      },
      modelCalled(call, verdict) {
        metrics.modelCalled(call);
        if (verdict) outcomes.modelCalled(verdict);
      },
      modelQueued: (waitMs) => metrics.modelQueued(waitMs),
      sent: (platform, failure) => outcomes.sent(platform, failure),
    },
    async serve(served) {
      const before = current;
      // First, since its guards must be up before other machines can reach the port.
      current = { served, app: appFor(served) };
      if (addressFor(served) === addressFor(before.served)) return;
      const { port } = server.address() as AddressInfo;
      void close(server);
      server = await open(port, served).catch(async (error: unknown) => {
        current = before;
        server = await open(port, before.served);
        throw error;
      });
      url = urlOf(server);
    },
    close: async () => void (await Promise.all([close(server), stopSharing()])),
  };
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
