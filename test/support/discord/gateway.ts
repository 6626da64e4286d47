import { randomUUID } from "node:crypto";
import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import { guildJson, userJson } from "./payloads.js";
import type { World } from "./world.js";

export const INTENT = {
  none: 0,
  guilds: 1 << 0,
  guildMessages: 1 << 9,
  directMessages: 1 << 12,
  messageContent: 1 << 15,
} as const;
const MEMBERS_AND_PRESENCES = (1 << 1) | (1 << 8);
const OP = { dispatch: 0, heartbeat: 1, identify: 2, resume: 6, invalidSession: 9, hello: 10, ack: 11 };
const RESUME_WINDOW_MS = 60_000;

export interface Dispatch {
  name: string;
  intent: number;
  /** `privileged` says whether the session has the Message Content intent. */
  data(privileged: boolean): object;
}

interface Session {
  id: string;
  intents: number;
  sequence: number;
  /** The latest frames, up to `sequence`, that no heartbeat has confirmed. */
  backlog: string[];
  socket?: WebSocket;
  detachedAt?: number;
}

interface Frame {
  op: number;
  d: { token?: string; intents?: number; session_id?: string; seq?: number } | number | null;
}

interface GatewayOptions {
  token: string;
  url: string;
  messageContent: boolean;
  heartbeatMs: number;
}

/** Every session gets every event that its intents cover, and can resume for a minute. */
export class Gateway {
  /** What becomes of new connections. An ignored one stays open, and gets no hello. */
  newcomers: "greeted" | "dropped" | "ignored" = "greeted";
  readonly #sessions = new Map<string, Session>();
  readonly #silent = new WeakSet<WebSocket>();
  readonly #server: WebSocketServer;

  constructor(
    server: Server,
    private readonly world: World,
    private readonly options: GatewayOptions,
    private readonly count: (name: string) => void,
  ) {
    this.#server = new WebSocketServer({ server });
    this.#server.on("connection", (socket) => this.#greet(socket));
  }

  dispatch({ name, intent, data }: Dispatch) {
    const encoded = new Map<boolean, string>();
    for (const session of this.#sessions.values()) {
      if (Date.now() - (session.detachedAt ?? Date.now()) > RESUME_WINDOW_MS) {
        this.#sessions.delete(session.id);
      }
      if ((session.intents & intent) !== intent) continue;
      const privileged = (session.intents & INTENT.messageContent) !== 0;
      const json = encoded.get(privileged) ?? JSON.stringify(data(privileged));
      encoded.set(privileged, json);
      this.#deliver(session, name, json);
    }
  }

  connections() {
    return [...this.#sessions.values()].filter(({ socket }) => socket && !this.#silent.has(socket)).length;
  }

  /** The open sockets stay open, but neither read nor write, not even to answer a close frame. */
  goSilent() {
    for (const socket of this.#server.clients) {
      this.#silent.add(socket);
      socket.pause();
    }
  }

  disconnect(code: number, resumable: boolean) {
    for (const session of this.#sessions.values()) this.#detach(session);
    if (!resumable) this.#sessions.clear();
    for (const socket of this.#server.clients) socket.close(code);
  }

  close() {
    for (const socket of this.#server.clients) socket.terminate();
    this.#server.close();
  }

  #greet(socket: WebSocket) {
    socket.on("error", () => socket.terminate());
    this.count("CONNECT");
    if (this.newcomers === "dropped") return socket.terminate();
    if (this.newcomers === "ignored") return;
    let session: Session | undefined;
    socket.on("message", (raw) => {
      if (this.#silent.has(socket)) return;
      const { op, d }: Frame = JSON.parse(String(raw));
      if (op === OP.heartbeat) return this.#heartbeat(socket, session, Number(d));
      if (op !== OP.identify && op !== OP.resume) return session ? undefined : socket.close(4003);
      if (session) return socket.close(4005);
      if (typeof d !== "object" || d?.token !== this.options.token) return socket.close(4004);
      session =
        op === OP.identify ? this.#identify(socket, d.intents) : this.#resume(socket, d.session_id, d.seq);
    });
    socket.on("close", (code) => {
      if (session?.socket !== socket) return;
      this.#detach(session);
      if (code === 1000 || code === 1001) this.#sessions.delete(session.id);
    });
    socket.send(JSON.stringify({ op: OP.hello, d: { heartbeat_interval: this.options.heartbeatMs } }));
  }

  #heartbeat(socket: WebSocket, session: Session | undefined, confirmed: number) {
    session?.backlog.splice(0, session.backlog.length - (session.sequence - confirmed));
    socket.send(JSON.stringify({ op: OP.ack }));
  }

  #identify(socket: WebSocket, intents: number | undefined) {
    this.count("IDENTIFY");
    const withheld = MEMBERS_AND_PRESENCES | (this.options.messageContent ? 0 : INTENT.messageContent);
    if (intents === undefined || intents & withheld) {
      socket.close(intents === undefined ? 4013 : 4014);
      return undefined;
    }
    const { world } = this;
    const session: Session = { id: randomUUID(), intents, sequence: 0, backlog: [], socket };
    this.#sessions.set(session.id, session);
    const ready = {
      v: 10,
      user: userJson(world.bot),
      guilds: [{ id: world.guildId, unavailable: true }],
      session_id: session.id,
      resume_gateway_url: this.options.url,
      application: { id: world.bot.id, flags: 0 },
    };
    this.#deliver(session, "READY", JSON.stringify(ready));
    if (intents & INTENT.guilds) this.#deliver(session, "GUILD_CREATE", JSON.stringify(guildJson(world)));
    return session;
  }

  #resume(socket: WebSocket, id = "", seen = 0) {
    this.count("RESUME");
    const session = this.#sessions.get(id);
    if (!session) {
      socket.send(JSON.stringify({ op: OP.invalidSession, d: false }));
      return undefined;
    }
    const missed = session.sequence - seen;
    if (missed < 0 || missed > session.backlog.length) {
      socket.close(4007);
      return undefined;
    }
    session.socket?.terminate();
    session.socket = socket;
    session.detachedAt = undefined;
    for (const frame of session.backlog.slice(session.backlog.length - missed)) socket.send(frame);
    this.#deliver(session, "RESUMED", "{}");
    return session;
  }

  #detach(session: Session) {
    session.socket = undefined;
    session.detachedAt ??= Date.now();
  }

  #deliver(session: Session, name: string, json: string) {
    const frame = `{"op":${OP.dispatch},"t":"${name}","s":${++session.sequence},"d":${json}}`;
    session.backlog.push(frame);
    if (session.socket && !this.#silent.has(session.socket)) session.socket.send(frame);
  }
}
