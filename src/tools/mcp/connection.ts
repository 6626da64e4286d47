import PQueue from "p-queue";
import type { McpServerConfig } from "../../config/mcp.js";
import type { Log } from "../../ports/log.js";
import type { Shelf } from "../../ports/store.js";
import { within } from "../../util/async.js";
import { ToolError } from "../define-tool.js";
import type { SchemaTool } from "../source.js";
import { Catalogue, NO_TIMEOUT_MS, type Send } from "./catalogue.js";
import { diagnose, explainCall, isAnswer, isSessionRefused, type Problem, textOf } from "./failures.js";
import type { Served, ServerStatus } from "./served.js";
import { Session } from "./session.js";
import { hasOwnToken, SignIn } from "./sign-in.js";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 60_000;
/** Listing the tools again finds a dead server, and changes that were not announced. */
const CHECK_MS = 60_000;
/** Short, because a write must begin soon after its attempt is recorded. */
const CALL_WAITS_MS = 5000;
const NAMES_A_CREDENTIAL = /auth|token|key|secret|password/i;
const SHARED_ACCOUNT =
  "These tools act in one account that the whole team shares. It is not the requester's own: " +
  `what they call "me" or "my" is that account, so look the requester up by name, or say that you cannot.`;

/** Keeps one server connected, and carries calls to it. */
export class Connection implements Served {
  readonly catalogue: Catalogue;
  readonly #firstTry: Promise<void>;
  /** Absent where no stored sign-in applies. */
  readonly #signIn: SignIn | undefined;
  /** Also those that are opening or retired. */
  readonly #sessions = new Set<Session>();
  readonly #checks = new PQueue({ concurrency: 1 });
  /** Logged since the server last stayed up, so that a crash loop is logged once. */
  readonly #reported = new Set<string>();
  #session: Session | undefined;
  #connecting: Promise<void> | undefined;
  #problem: Problem | undefined;
  #failures = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    readonly server: McpServerConfig,
    private readonly options: { credentials: Shelf; log: Log; startTimeoutMs: number },
  ) {
    const maySignIn = server.transport !== "stdio" && !hasOwnToken(server);
    this.#signIn = maySignIn ? new SignIn(server, options.credentials) : undefined;
    this.catalogue = new Catalogue(server.name, this.#send, options.log);
    this.#firstTry = this.connect();
  }

  get tools(): SchemaTool[] {
    return this.catalogue.tools;
  }

  get guide(): string {
    const { server } = this;
    const given = Object.keys(server.transport === "stdio" ? server.env : server.headers);
    const isShared = this.#signIn?.isInUse || given.some((name) => NAMES_A_CREDENTIAL.test(name));
    // First, since a long guide is cut short.
    return [isShared && SHARED_ACCOUNT, this.catalogue.instructions].filter(Boolean).join("\n\n");
  }

  get isListed(): boolean {
    return this.catalogue.isListed;
  }

  get watched(): string[] {
    return this.#problem?.needsSignIn ? [this.server.name] : [];
  }

  changed(): Promise<void> {
    return this.connect();
  }

  tried(): Promise<void> {
    return this.#firstTry;
  }

  status(): ServerStatus {
    const known = { name: this.server.name, tools: this.catalogue.tools.length };
    if (this.#problem) return { ...known, state: "failed", problem: textOf(this.#problem) };
    return { ...known, state: this.#session ? "ready" : "connecting" };
  }

  /** Tries now, whatever the back-off. Never rejects. */
  async connect(): Promise<void> {
    if (this.#session || this.#isClosed) return;
    this.#connecting ??= this.#open().finally(() => (this.#connecting = undefined));
    await this.#connecting;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#session = undefined;
    clearTimeout(this.#timer);
    await Promise.all([...this.#sessions].map((session) => session.close()));
    await this.#signIn?.settled();
  }

  async #open(): Promise<void> {
    const { log, startTimeoutMs } = this.options;
    const session: Session = new Session({
      server: this.server,
      withSignIn: (fetch) => this.#signIn?.wrap(fetch) ?? fetch,
      log,
      onToolsChanged: () => this.#check(),
      // Its output is left out here, since by now it may hold what people wrote.
      onClose: (cause) => this.#drop(session, diagnose(cause, this.server)),
    });
    this.#sessions.add(session);
    try {
      await session.open(startTimeoutMs);
      await this.catalogue.update(await session.list());
      if (this.#isClosed) return;
      // Throws if it has ended meanwhile.
      await session.use(async () => (this.#session = session));
    } catch (error) {
      this.#retire(session);
      return this.#fail(diagnose(error, this.server, session.stderr));
    }
    if (!this.#reported.has("ready")) {
      log.info({ server: this.server.name, tools: this.catalogue.tools.length }, "MCP server ready");
    }
    this.#reported.add("ready");
    this.#problem = undefined;
    this.#watch(session);
  }

  #watch(session: Session): void {
    this.#after(CHECK_MS, () => {
      this.#failures = 0;
      this.#reported.clear();
      // A server that does one thing at a time would seem dead.
      if (!session.isBusy) this.#check();
      this.#watch(session);
    });
  }

  #check(): void {
    if (this.#checks.size > 0) return;
    void this.#checks.add(async () => {
      await this.#connecting;
      const session = this.#session;
      try {
        if (session) await this.catalogue.update(await session.list());
      } catch (error) {
        this.#drop(session, isSessionRefused(error) ? undefined : diagnose(error, this.server));
      }
    });
  }

  /** With no problem, the server has only forgotten the session. */
  #drop(session: Session | undefined, problem?: Problem): void {
    if (!session || session !== this.#session) return;
    this.#session = undefined;
    this.#retire(session);
    this.#fail(problem);
  }

  #retire(session: Session): void {
    void session.retire().finally(() => this.#sessions.delete(session));
  }

  #fail(problem: Problem | undefined): void {
    if (this.#isClosed) return;
    this.#problem = problem;
    if (problem && !this.#reported.has(problem.summary)) {
      this.options.log.warn({ server: this.server.name, problem: textOf(problem) }, "MCP server unavailable");
      this.#reported.add(problem.summary).delete("ready");
    }
    this.#after(Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS), () => this.connect());
  }

  #after(ms: number, action: () => unknown): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(action, ms).unref();
  }

  readonly #send: Send = async (request, context) => {
    const { signal } = context;
    for (let isRetry = false; ; isRetry = true) {
      const session = await this.#sessionFor(signal);
      try {
        return await session.use((client) => request(client, { signal, timeout: NO_TIMEOUT_MS }, context));
      } catch (error) {
        if (isRetry || !isSessionRefused(error)) throw this.#explain(error, signal);
        this.#drop(session);
      }
    }
  };

  async #sessionFor(signal: AbortSignal): Promise<Session> {
    if (!this.#session) await within(CALL_WAITS_MS, this.connect(), signal);
    if (signal.aborted) throw new ToolError("Not run: it was cancelled before it was sent.");
    if (this.#session) return this.#session;
    const reason = this.#problem?.summary ?? "It is still starting.";
    throw new ToolError(`Not run: the MCP server ${this.server.name} is unavailable. ${reason}`);
  }

  #explain(error: unknown, signal: AbortSignal): unknown {
    if (!signal.aborted && !isAnswer(error)) this.#check();
    return explainCall(error, this.server, signal);
  }
}
