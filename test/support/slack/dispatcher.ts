import { createHmac, randomUUID } from "node:crypto";
import { Agent, type IncomingMessage, request } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";

export const SIGNING_SECRET = "stand-in-signing-secret";
const MAX_CONNECTIONS = 10;
/** Slack's three retries, then the 24 of its Delayed Events. */
const MAX_RETRIES = 27;

type Kind = "events_api" | "interactive";
/** Sends one envelope to one bot, and calls `settle` with whether it was acknowledged. */
type Link = (kind: Kind, payload: object, retry: number, settle: (acked: boolean) => void) => () => void;

/** Gets payloads to the bots, over Socket Mode or signed HTTP, each to any one of them. */
export class Dispatcher {
  ackTimeoutMs = 3000;
  /** Events that are yet to be acknowledged. */
  unacknowledged = 0;
  /** Deliveries that were refused, cut off or not acknowledged in time. */
  missedAcks = 0;
  slowestAckMs = 0;
  readonly #links = new Map<WebSocket | string, Link>();
  readonly #sockets = new WebSocketServer({ noServer: true });
  readonly #agent = new Agent({ keepAlive: true });
  readonly #timers = new Set<NodeJS.Timeout>();
  readonly #pinger = setInterval(() => {
    for (const socket of this.#sockets.clients) if (!socket.isPaused) socket.ping();
  }, 10_000).unref();
  #waiting: (() => void)[] = [];
  #turn = 0;
  #closed = false;

  get connections() {
    return this.#links.size;
  }

  /** Delivers until acknowledged. While no bot is connected, it waits for one. */
  event(payload: object) {
    const attempt = async (retry: number) => {
      if (this.#closed) return;
      if (this.#links.size === 0) return void this.#waiting.push(() => attempt(retry));
      if (await this.#send("events_api", payload, retry)) this.unacknowledged--;
      else if (retry < MAX_RETRIES) this.#later(Math.min(retry * 250, 2000), () => attempt(retry + 1));
    };
    this.unacknowledged++;
    void attempt(0);
  }

  /** Slack tries a click or a submission once. */
  interaction(payload: object) {
    return this.#send("interactive", payload, 0);
  }

  upgrade(incoming: IncomingMessage, stream: Duplex, head: Buffer) {
    if (this.#links.size >= MAX_CONNECTIONS) return void stream.destroy();
    this.#sockets.handleUpgrade(incoming, stream, head, (socket) => {
      const pending = new Map<string, (acked: boolean) => void>();
      socket.on("error", () => socket.terminate());
      socket.on("message", (data) => pending.get(JSON.parse(String(data)).envelope_id)?.(true));
      socket.on("close", () => {
        this.#links.delete(socket);
        for (const settle of pending.values()) settle(false);
      });
      socket.send(JSON.stringify({ type: "hello", num_connections: this.#links.size + 1 }));
      this.#connect(socket, (type, payload, retry_attempt, settle) => {
        const envelope_id = randomUUID();
        const accepts_response_payload = type === "interactive";
        const retry_reason = retry_attempt ? "timeout" : "";
        pending.set(envelope_id, settle);
        socket.send(
          JSON.stringify({
            envelope_id,
            type,
            payload,
            accepts_response_payload,
            retry_attempt,
            retry_reason,
          }),
        );
        return () => pending.delete(envelope_id);
      });
    });
  }

  addUrl(url: string) {
    this.#connect(url, (kind, payload, retry, settle) => {
      const json = JSON.stringify(payload);
      const body = kind === "events_api" ? json : `payload=${encodeURIComponent(json)}`;
      const headers = {
        "content-type": kind === "events_api" ? "application/json" : "application/x-www-form-urlencoded",
        ...sign(body),
        ...(retry ? { "x-slack-retry-num": retry, "x-slack-retry-reason": "http_timeout" } : {}),
      };
      request(url, { method: "POST", headers, agent: this.#agent }, (response) => {
        response.on("error", () => {}).resume();
        settle(response.statusCode === 200);
      })
        .on("error", () => settle(false))
        .end(body);
      return () => {};
    });
  }

  removeUrl(url: string) {
    this.#links.delete(url);
  }

  /** The open sockets stay open, but carry nothing more and answer no ping. */
  goSilent() {
    for (const socket of this.#sockets.clients) {
      this.#links.delete(socket);
      socket.pause();
    }
  }

  /** Announces that the open sockets will be recycled. They work until `dropConnections`. */
  warnOfRefresh() {
    for (const socket of this.#sockets.clients) {
      socket.send(JSON.stringify({ type: "disconnect", reason: "warning" }));
    }
  }

  /** Cuts the oldest `count` sockets. */
  dropConnections(count = Number.POSITIVE_INFINITY) {
    for (const socket of [...this.#sockets.clients].slice(0, count)) {
      this.#links.delete(socket);
      socket.terminate();
    }
  }

  close() {
    this.#closed = true;
    clearInterval(this.#pinger);
    for (const timer of this.#timers) clearTimeout(timer);
    this.dropConnections();
    this.#agent.destroy();
  }

  #connect(key: WebSocket | string, link: Link) {
    this.#links.set(key, link);
    const waiting = this.#waiting;
    this.#waiting = [];
    for (const resume of waiting) resume();
  }

  #send(kind: Kind, payload: object, retry: number) {
    const link = [...this.#links.values()][this.#turn++ % this.#links.size];
    if (!link) return Promise.resolve(false);
    return new Promise<boolean>((resolve) => {
      const sentAt = performance.now();
      let settled = false;
      const settle = (acked: boolean) => {
        if (settled) return;
        settled = true;
        cancel();
        forget();
        if (acked) this.slowestAckMs = Math.max(this.slowestAckMs, performance.now() - sentAt);
        else this.missedAcks++;
        resolve(acked);
      };
      const cancel = this.#later(this.ackTimeoutMs, () => settle(false));
      const forget = link(kind, payload, retry, settle);
    });
  }

  #later(ms: number, run: () => void) {
    if (this.#closed) return () => {};
    const cancel = () => {
      clearTimeout(timer);
      this.#timers.delete(timer);
    };
    const timer = setTimeout(() => {
      cancel();
      run();
    }, ms);
    this.#timers.add(timer);
    return cancel;
  }
}

export function sign(body: string, seconds = Math.floor(Date.now() / 1000)) {
  const digest = createHmac("sha256", SIGNING_SECRET).update(`v0:${seconds}:${body}`).digest("hex");
  return { "x-slack-request-timestamp": String(seconds), "x-slack-signature": `v0=${digest}` };
}
