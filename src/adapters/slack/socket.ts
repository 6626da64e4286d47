import { setTimeout as sleep } from "node:timers/promises";
import { type Logger, SocketModeReceiver } from "@slack/bolt";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Log } from "../../ports/log.js";
import { asRefusal } from "./client.js";
import { unreachable } from "./identity.js";
import { attach, type Receive, type Transport } from "./transport.js";

interface SocketOptions {
  appToken: string;
  apiUrl: string | undefined;
  /** A link that answers no ping for this long is dead. */
  pingTimeoutMs: number;
  logger: Logger;
  log: Log;
}

type Link = SocketModeReceiver["client"];

const CONNECT_TIMEOUT_MS = 15_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 30_000;
const STEADY_AFTER_MS = 5000;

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
      await sleep(delayMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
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
    const link = this.#newLink(receive);
    this.#newest = link;
    const greeted = link.start();
    const closed = new Promise<void>((resolve) => {
      link.once("close", () => {
        this.#connected.delete(link);
        // Calls off the reconnection that the SDK has just scheduled.
        void link.disconnect();
        resolve();
      });
    });
    // On Slack's warning the SDK keeps the old socket open and calls `start` for a new one.
    const warned = new Promise<void>((resolve) => {
      link.start = async () => {
        resolve();
        return { ok: true };
      };
    });
    link.once("connected", () => this.#connected.add(link));
    const deadline = setTimeout(() => void link.disconnect(), CONNECT_TIMEOUT_MS);
    await greeted.finally(() => clearTimeout(deadline));
    return { spent: Promise.race([closed, warned]) };
  }

  #newLink(receive: Receive): Link {
    const { appToken, apiUrl, pingTimeoutMs, logger } = this.options;
    const clientOptions = {
      slackApiUrl: apiUrl,
      timeout: CONNECT_TIMEOUT_MS,
      retryConfig: { retries: 0 },
      rejectRateLimitedCalls: true,
    };
    const receiver = new SocketModeReceiver({
      appToken,
      logger,
      clientPingTimeout: pingTimeoutMs,
      installerOptions: { clientOptions },
      processEventErrorHandler: async () => false,
    });
    attach(receiver, receive);
    return receiver.client;
  }
}
