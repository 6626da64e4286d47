import { createRequire } from "node:module";
import {
  Client,
  type FetchLike,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import type { McpServerConfig } from "../../config/mcp.js";
import { isObject, type JsonObject } from "../../ports/json.js";
import type { Log } from "../../ports/log.js";
import { within } from "../../util/async.js";
import { routeQuestions } from "./elicitation/callers.js";
import { statusOf, withoutSecrets } from "./failures.js";
import { createFetch } from "./fetch.js";
import { AnswerTooLarge } from "./limit.js";
import { createTransport, isLocalOverflow } from "./transports.js";

const { version } = createRequire(import.meta.url)("../../../package.json") as { version: string };

const MOST_PAGES = 100;
const STDERR_KEPT = 4000;
const GOODBYE_MS = 1000;
const NOT_STREAMABLE = [404, 405];
const TOOL_PAGE = z.object({ uncheckedTools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export interface Listing {
  /** As the server sent them. */
  tools: unknown[];
  hasResources: boolean;
  instructions?: string;
}

interface SessionOptions {
  server: McpServerConfig;
  withSignIn(fetch: FetchLike): FetchLike;
  log: Log;
  onToolsChanged(): void;
  onClose(cause: Error): void;
}

/** One process, or one HTTP session. It is never reopened. */
export class Session {
  /** The end of what the process has written there. */
  stderr = "";
  readonly #ended = new AbortController();
  readonly #requests = new Set<Promise<unknown>>();
  #client: Client | undefined;
  #transport: Transport | undefined;
  #closing: Promise<void> | undefined;
  /** Set if that is why the session ends. */
  #overflow: AnswerTooLarge | undefined;

  constructor(private readonly options: SessionOptions) {}

  get isBusy(): boolean {
    return this.#requests.size > 0;
  }

  async open(timeoutMs: number): Promise<void> {
    const isOpen = this.#negotiate().then(() => true);
    if (!(await within(timeoutMs, isOpen, this.#ended.signal))) {
      throw this.#overflow ?? new SdkError(SdkErrorCode.RequestTimeout, "No answer.");
    }
  }

  /** Asking a process for its generation starts it twice, so there the older handshake goes first. */
  async #negotiate(): Promise<void> {
    const isLocal = this.options.server.transport !== "http";
    try {
      await this.#connect(isLocal ? "legacy" : "auto");
    } catch (error) {
      if (!isLocal && NOT_STREAMABLE.includes(statusOf(error) ?? 0)) return this.#connectOverSse(error);
      if (!(error instanceof ProtocolError || statusOf(error) === 500)) throw error;
      await this.#transport?.close();
      await this.#connect(isLocal ? "auto" : "legacy");
    }
  }

  /** Many clients write no "type" for a server on the older transport. */
  async #connectOverSse(refusal: unknown): Promise<void> {
    await this.#transport?.close();
    const server = { ...this.options.server, transport: "sse" } as McpServerConfig;
    await this.#connect("legacy", server).catch((error) =>
      Promise.reject(statusOf(error) === 401 ? error : refusal),
    );
  }

  async #connect(mode: "legacy" | "auto", server = this.options.server): Promise<void> {
    this.#ended.signal.throwIfAborted();
    const { withSignIn, log, onToolsChanged, onClose } = this.options;
    const debug = (said: unknown): void =>
      log.debug({ server: server.name, said: withoutSecrets(String(said), server) }, "MCP output");
    const client = new Client(
      { name: "errand", version },
      {
        versionNegotiation: { mode },
        capabilities: { elicitation: { form: {}, url: {} } },
        // The SDK would wait for a person in memory. Errand stores the question, and calls again itself.
        inputRequired: { autoFulfill: false },
        listChanged: { tools: { autoRefresh: false, debounceMs: 100, onChanged: onToolsChanged } },
        logger: { debug, warn: debug },
      },
    );
    this.#transport = createTransport(server, withSignIn(createFetch(this.#overflowed, server)), (text) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT);
      debug(text);
    });
    await client.connect(this.#transport);
    forgiveResults(this.#transport);
    if (client.getProtocolEra() !== "modern") routeQuestions(client, this.#transport);
    client.onclose = () => onClose(this.#overflow ?? new Error("The connection closed."));
    client.onerror = (error) => {
      // With the older SSE transport, the session ends with its stream.
      if (error instanceof SseError) void this.close();
      if (isLocalOverflow(error)) this.#overflowed();
    };
    this.#client = client;
  }

  /** The answer may have been to any running request, so they all end. */
  readonly #overflowed = (): void => {
    this.#overflow = new AnswerTooLarge();
    void this.close();
  };

  async use<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    if (!this.#client?.transport) throw new SdkError(SdkErrorCode.NotConnected, "It is not connected.");
    const running = request(this.#client);
    this.#requests.add(running);
    try {
      return await running;
    } catch (error) {
      const isCutOff = error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
      throw (isCutOff && this.#overflow) || error;
    } finally {
      this.#requests.delete(running);
    }
  }

  list(): Promise<Listing> {
    return this.use(async (client) => {
      const offers = client.getServerCapabilities();
      return {
        tools: offers?.tools ? await listTools(client) : [],
        hasResources: Boolean(offers?.resources),
        instructions: client.getInstructions()?.trim(),
      };
    });
  }

  /** Closes once the running requests have ended, since cutting one off leaves its outcome unknown. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.#requests);
    await this.close();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#ended.abort();
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport) {
      await within(GOODBYE_MS, transport.terminateSession()).catch(() => {});
    }
    await transport?.close();
  }
}

/** The SDK refuses a whole result for one malformed part. */
function forgiveResults(transport: Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if ("result" in message && Array.isArray(message.result.tools)) {
      // Under a key that it ignores, so that each tool can be judged alone.
      Object.assign(message.result, { tools: [], uncheckedTools: message.result.tools });
    }
    if ("result" in message) dropNulls(message.result as JsonObject);
    deliver?.(message, extra);
  };
}

/** Some servers write null for "not set". In `structuredContent` it is data, and stays. */
function dropNulls(part: JsonObject): void {
  for (const [key, value] of Object.entries(part)) {
    if (value === null) delete part[key];
    else if (key !== "structuredContent" && key !== "uncheckedTools") {
      for (const inner of [value].flat().filter(isObject)) dropNulls(inner);
    }
  }
}

async function listTools(client: Client): Promise<unknown[]> {
  const tools: unknown[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, TOOL_PAGE);
    tools.push(...page.uncheckedTools);
    if (!page.nextCursor || page.nextCursor === cursor) return tools;
    cursor = page.nextCursor;
  }
  throw new ProtocolError(
    ProtocolErrorCode.InternalError,
    `Its list of tools goes on beyond ${MOST_PAGES} pages.`,
  );
}
