import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { isOnThisMachine } from "../../config/accounts.js";
import type { Environment } from "../../config/environment.js";
import type { Adapter } from "../../ports/adapter.js";
import type { Route } from "../../ports/chat-platform.js";
import type { Log } from "../../ports/log.js";
import type { Settings } from "../../ports/settings.js";
import type { Backend } from "../../ports/store.js";
import type { BrowserSignIns } from "../../tools/mcp/accounts/landing.js";
import type { WebAdapter } from "../adapter.js";
import { consoleFile } from "../console/index.js";
import type { Health } from "../operator/health/index.js";
import { operatorRoutes } from "../operator/routes.js";
import { type Webhooks, webhookRoutes } from "../webhooks/index.js";
import { accountRoutes } from "./account-routes.js";
import { agentRoutes } from "./agent-routes.js";
import { ApiError, answerErrors } from "./errors.js";
import { requireKnownCaller, requireScraper, requireToken } from "./guards.js";
import type { Metrics } from "./metrics.js";

const SECURE_HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'", "data:"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: "DENY",
  // That is for whoever ends TLS to decide.
  strictTransportSecurity: false,
});

/** What lasts as long as the process. */
export interface ListenerOptions {
  variables: Environment["http"];
  routes: Route[];
  log: Log;
}

/** What the settings switch on. */
export interface Served {
  settings: Settings["http"];
  /** Absent while the API is off. */
  web: WebAdapter | undefined;
  signIns?: BrowserSignIns;
  webhooks?: Webhooks;
}

interface AppOptions extends ListenerOptions, Served {
  backend: Backend;
  adapters: Adapter[];
  health: Health;
  metrics: Metrics;
}

/** Platforms, webhooks or people's browsers reach the port from other machines. */
export const isPublic = ({ routes, webhooks, signIns }: ListenerOptions & Served): boolean =>
  routes.length > 0 ||
  webhooks !== undefined ||
  (signIns !== undefined && !isOnThisMachine(signIns.publicUrl));

export function createApp(options: AppOptions): Hono<{ Bindings: HttpBindings }> {
  const { variables, settings, web, signIns, webhooks, backend, health, metrics, log } = options;
  const { host, token } = variables;
  const exposure = { host, token, publicHosts: settings.hosts, takesEvents: isPublic(options) };
  const app = new Hono<{ Bindings: HttpBindings }>();
  app.onError(answerErrors(log));
  // First, since its pages have headers of their own and need no token.
  if (signIns) app.route("/", accountRoutes(signIns, log));
  app.use(SECURE_HEADERS, (context, next) => {
    context.header("Cache-Control", "no-store");
    return next();
  });

  app.get("/healthz", (context) => context.json({ alive: true }));
  app.get("/readyz", async (context) => {
    const readiness = await health.readiness();
    return context.json(readiness, readiness.ready ? 200 : 503);
  });
  app.get("/metrics", requireScraper(exposure), async (context) =>
    context.body(await metrics.registry.metrics(), 200, { "Content-Type": metrics.registry.contentType }),
  );

  // Before the guards, which would keep their senders out.
  if (webhooks) app.route("/webhooks", webhookRoutes(webhooks, backend.store, log));

  if (web) {
    app.use(requireKnownCaller(exposure));
    app.use("/api/*", requireToken(exposure));
    app.route("/api/conversations", agentRoutes(backend.store, web));
  }
  if (settings.console) {
    app.route("/api/operator", operatorRoutes(backend.store, health, options.adapters));
    app.get("*", (context, next) => {
      const file = consoleFile(context.req.path);
      return file ? context.body(file.body, 200, { "Content-Type": file.contentType }) : next();
    });
  }

  const hint = settings.console
    ? ""
    : ` The ${web ? "console is" : "API and the console are"} off: see \`http\` in errand.yaml.`;
  return app.all("*", () => {
    throw new ApiError("not_found", `There is no such route.${hint}`);
  });
}
