import { ProtocolError } from "@modelcontextprotocol/client";
import PQueue from "p-queue";
import type { RemoteServer } from "../../../config/mcp.js";
import type { Log } from "../../../ports/log.js";
import type { Shelf } from "../../../ports/store.js";
import type { Catalogue } from "../catalogue.js";
import { diagnose, type Problem, textOf } from "../failures.js";
import type { Listing } from "../session.js";
import { readSignIn, SignIn } from "../sign-in.js";
import { keepTools, readKeptTools } from "./kept-tools.js";
import { OwnSession } from "./own-session.js";

const FIRST_RETRY_MS = 500;
const CHECK_MS = 60_000;

export type ListedBy = "anyone" | "operator" | "people";

/** Finds the tools of a server with an account for each person. Between looks it holds no connection. */
export class Lister {
  /** Undefined until the first look has ended. */
  listedBy: ListedBy | undefined;
  problem: Problem | undefined;
  /** One at a time, so that an older list never follows a newer one. */
  readonly #updates = new PQueue({ concurrency: 1 });
  readonly #looks = new PQueue({ concurrency: 1 });
  #session: OwnSession | undefined;
  #failures = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    private readonly server: RemoteServer,
    private readonly catalogue: Catalogue,
    private readonly options: { credentials: Shelf; log: Log; startTimeoutMs: number },
  ) {}

  /** Asks the server now, and again from time to time. Never rejects. */
  async look(): Promise<void> {
    if (this.#looks.size === 0) await this.#looks.add(() => this.#look());
  }

  /** Takes up what people's listings have shown other replicas. Never rejects. */
  async reload(): Promise<void> {
    await this.#fromPeople(() => readKeptTools(this.server, this.options.credentials)).catch(() => {});
  }

  learn(ownerId: string, listing: Listing): Promise<void> {
    return this.#fromPeople(() => keepTools(this.server, this.options.credentials, ownerId, listing));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#session?.close();
  }

  #fromPeople(read: () => Promise<Listing | undefined>): Promise<void> {
    return this.#updates.add(async () => {
      const listing = this.listedBy === "people" && (await read());
      if (listing) await this.catalogue.update(listing);
    });
  }

  async #look(): Promise<void> {
    const { server } = this;
    const { credentials, log } = this.options;
    const wasReady = this.listedBy !== undefined && !this.problem;
    try {
      const open = await this.#list(undefined);
      const hasLogin = !open && (await readSignIn(server, credentials, server.name));
      const operators = hasLogin ? await this.#list(new SignIn(server, credentials)) : undefined;
      const listing = open ?? (operators && { ...operators, instructions: undefined });
      if (listing) await this.#updates.add(() => this.catalogue.update(listing));
      this.listedBy = open ? "anyone" : operators ? "operator" : "people";
      this.problem = undefined;
      this.#failures = 0;
    } catch (error) {
      const problem = diagnose(error, server);
      if (!this.#isClosed && problem.summary !== this.problem?.summary) {
        log.warn({ server: server.name, problem: textOf(problem) }, "MCP server unavailable");
      }
      this.problem = problem;
      this.listedBy ??= "people";
    }
    if (this.#isClosed) return;
    await this.reload();
    if (!this.problem && !wasReady) {
      log.info({ server: server.name, tools: this.catalogue.tools.length }, "MCP server ready");
    }
    clearTimeout(this.#timer);
    const waitMs = this.problem ? Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, CHECK_MS) : CHECK_MS;
    this.#timer = setTimeout(() => void this.look(), waitMs).unref();
  }

  /** Undefined if the server shows this caller nothing. */
  async #list(signIn: SignIn | undefined): Promise<Listing | undefined> {
    if (this.#isClosed) return undefined;
    const session = new OwnSession(this.server, signIn, this.options);
    this.#session = session;
    try {
      const listing = await session.list();
      return listing.tools.length > 0 ? listing : undefined;
    } catch (error) {
      if (error instanceof ProtocolError || diagnose(error, this.server).needsSignIn) return undefined;
      throw error;
    } finally {
      await session.close().catch(() => {});
    }
  }
}
