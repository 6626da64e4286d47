import { type Logger, SocketModeClient } from "@slack/socket-mode";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { pause } from "../../util/async.js";
import { fetchThrough, type Proxies } from "../../util/proxy/index.js";
import { asRefusal } from "./client.js";
import { unreachable } from "./identity.js";
import type { SocketRoute } from "./socket-route.js";
import type { Receive, Transport } from "./transport.js";

interface SocketOptions {
  appToken: string;
  apiUrl: string | undefined;
  proxies?: Proxies;
  /** A link that answers no ping for this long is dead. */
  pingTimeoutMs: number;
  logger: Logger;
  log: Log;
}

const CONNECT_TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;
const STEADY_AFTER_MS = 5000;
const REFRESH_REASONS = ["warning", "refresh_requested"];

/**
 * Told not to reconnect, the SDK closes a socket at Slack's first warning, and a click made before
 * the next is open would be lost. No option or event prevents that, so this overrides a protected
 * method, and the version of @slack/socket-mode is pinned.
 */
class Link extends SocketModeClient {
  protected override async onWebSocketMessage(
    ...frame: Parameters<SocketModeClient["onWebSocketMessage"]>
  ): Promise<void> {
    if (isRefreshWarning(String(frame[0]))) this.emit("expiring");
    else await super.onWebSocketMessage(...frame);
  }
}

function isRefreshWarning(frame: string): boolean {
  try {
    // Spares every event a second parse.
    const notice = frame.includes('"disconnect"') && JSON.parse(frame);
    return notice.type === "disconnect" && REFRESH_REASONS.includes(notice.reason);
  } catch {
    return false;
  }
}

/**
 * Socket Mode. The SDK's own reconnection gives up with an unhandled rejection, so here each of its
 * clients serves one connection, and is replaced for as long as it takes.
 */
export class SocketTransport implements Transport {
  /** Two for a moment, while Slack recycles one. */
  readonly #connected = new Set<Link>();
  #closing = new AbortController();
  #newest: Link | undefined;

  constructor(private readonly options: SocketOptions) {}

  async open(receive: Receive): Promise<void> {
    this.#closing = new AbortController();
    const { spent } = await this.#connect(receive).catch((error: unknown) => {
      const refusal = asRefusal("apps.connections.open", error);
      if (!refusal) throw unreachable(error);
      throw new SetupError(
        `Slack refused SLACK_APP_TOKEN (${refusal.reason}). Turn on Socket Mode, and make an app-level ` +
          'token (xapp-…) with connections:write on the Slack app\'s "Basic Information" page.',
      );
    });
    void this.#keepConnected(receive, spent);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const links = new Set([...this.#connected, this.#newest]);
    await Promise.all([...links].map((link) => link?.disconnect()));
  }

  isOpen(): boolean {
    return this.#connected.size > 0;
  }

  async #keepConnected(receive: Receive, firstSpent: Promise<void>): Promise<void> {
    const { log } = this.options;
    const { signal } = this.#closing;
    let spent = firstSpent;
    let delayMs = 0;
    for (;;) {
      const since = Date.now();
      await spent;
      // A link that drops as soon as it is made counts as a failure, so that it cannot spin.
      if (Date.now() - since > STEADY_AFTER_MS) delayMs = 0;
      if (!(await pause(delayMs, signal))) return;
      delayMs = Math.min(Math.max(delayMs * 2, FIRST_RETRY_MS), LAST_RETRY_MS);
      try {
        ({ spent } = await this.#connect(receive));
        log.info({}, "Reconnected to Slack");
      } catch (error) {
        if (!signal.aborted) log.warn({ error: messageOf(error), delayMs }, "Could not reconnect to Slack");
      }
    }
  }

  /** Resolves on Slack's hello. `spent` resolves when the link closes, or Slack says that it soon will. */
  async #connect(receive: Receive): Promise<{ spent: Promise<void> }> {
    const { proxies } = this.options;
    const route = proxies && new (await import("./socket-route.js")).SocketRoute(proxies);
    this.#closing.signal.throwIfAborted();
    const link = this.#newLink(receive, route);
    link.once("disconnected", () => void route?.close());
    this.#newest = link;
    link.once("connected", () => this.#connected.add(link));
    link.once("disconnected", () => this.#connected.delete(link));
    const spent = new Promise<void>((resolve) =>
      link.once("disconnected", resolve).once("expiring", resolve),
    );
    const deadline = setTimeout(() => void link.disconnect(), CONNECT_TIMEOUT_MS);
    try {
      await link.start();
    } catch (error) {
      throw route?.failure ?? error ?? new Error("The socket closed before Slack's hello");
    } finally {
      clearTimeout(deadline);
    }
    return { spent };
  }

  #newLink(receive: Receive, route: SocketRoute | undefined): Link {
    const { appToken, apiUrl, proxies, pingTimeoutMs, logger } = this.options;
    const link = new Link({
      appToken,
      logger,
      autoReconnectEnabled: false,
      clientPingTimeout: pingTimeoutMs,
      dispatcher: route?.dispatcher,
      clientOptions: {
        fetch: (url, init) => fetchThrough(proxies, url, init),
        slackApiUrl: apiUrl,
        timeout: CONNECT_TIMEOUT_MS,
        retryConfig: { retries: 0 },
        rejectRateLimitedCalls: true,
      },
    });
    // Slack sends again what is left unacknowledged.
    return link.on("slack_event", (envelope) => receive(envelope).catch(() => {}));
  }
}
