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
import type { Log } from "../../agent/ports/log.js";
import { aborted, pause } from "../../agent/waiting.js";
import type { McpServerConfig } from "../../config/mcp.js";
import { statusOf, withoutSecrets } from "./failures.js";
import { createTransport } from "./transports.js";

const { version } = createRequire(import.meta.url)("../../../package.json") as { version: string };

const MOST_PAGES = 100;
const STDERR_KEPT = 4000;
const GOODBYE_MS = 1000;
const TOOL_PAGE = z.object({ uncheckedTools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export interface Listing {
  /** As the server sent them. */
  tools: unknown[];
  hasResources: boolean;
}

export interface SessionOptions {
  server: McpServerConfig;
  fetch: FetchLike;
  log: Log;
  onToolsChanged(): void;
  onClose(): void;
}

/** One process, or one HTTP session. It is never reopened. */
export class Session {
  /** The end of what the process has written there. */
  stderr = "";
  readonly #options: SessionOptions;
  readonly #ended = new AbortController();
  readonly #requests = new Set<Promise<unknown>>();
  #client: Client | undefined;
  #transport: Transport | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: SessionOptions) {
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#requests.size > 0;
  }

  async open(timeoutMs: number): Promise<void> {
    const isOpen = this.#negotiate().then(() => true);
    if (!(await Promise.race([isOpen, pause(timeoutMs, this.#ended.signal).then(() => false)]))) {
      throw new SdkError(SdkErrorCode.RequestTimeout, "No answer.");
    }
  }

  /** Asking a process for its generation starts it twice, so there the older handshake goes first. */
  async #negotiate(): Promise<void> {
    const isLocal = this.#options.server.transport !== "http";
    try {
      await this.#connect(isLocal ? "legacy" : "auto");
    } catch (error) {
      if (!(error instanceof ProtocolError || statusOf(error) === 500)) throw error;
      await this.#transport?.close();
      await this.#connect(isLocal ? "auto" : "legacy");
    }
  }

  async #connect(mode: "legacy" | "auto"): Promise<void> {
    this.#ended.signal.throwIfAborted();
    const { server, fetch, log, onToolsChanged, onClose } = this.#options;
    const debug = (said: unknown): void =>
      log.debug({ server: server.name, said: withoutSecrets(String(said), server) }, "MCP output");
    const client = new Client(
      { name: "errand", version },
      {
        versionNegotiation: { mode },
        // One call is one request, so that a refusal means that no part of it ran.
        inputRequired: { autoFulfill: false },
        listChanged: { tools: { autoRefresh: false, debounceMs: 100, onChanged: onToolsChanged } },
        logger: { debug, warn: debug },
      },
    );
    this.#transport = createTransport(server, fetch, (text) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT);
      debug(text);
    });
    await client.connect(this.#transport);
    leaveToolsUnchecked(this.#transport);
    client.onclose = onClose;
    // With the older SSE transport, the session ends with its stream.
    client.onerror = (error) => error instanceof SseError && void this.close();
    this.#client = client;
  }

  async use<Result>(request: (client: Client) => Promise<Result>): Promise<Result> {
    if (!this.#client?.transport) throw new SdkError(SdkErrorCode.NotConnected, "It is not connected.");
    const running = request(this.#client);
    this.#requests.add(running);
    return running.finally(() => this.#requests.delete(running));
  }

  list(): Promise<Listing> {
    return this.use(async (client) => {
      const offers = client.getServerCapabilities();
      return {
        tools: offers?.tools ? await listTools(client) : [],
        hasResources: Boolean(offers?.resources),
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
      await Promise.race([
        transport.terminateSession().catch(() => {}),
        aborted(AbortSignal.timeout(GOODBYE_MS)),
      ]);
    }
    await transport?.close();
  }
}

/** The SDK refuses a whole list for one malformed tool, so lists pass it under a key that it ignores. */
function leaveToolsUnchecked(transport: Transport): void {
  const deliver = transport.onmessage;
  transport.onmessage = (message, extra) => {
    if ("result" in message && Array.isArray(message.result.tools)) {
      Object.assign(message.result, { tools: [], uncheckedTools: message.result.tools });
    }
    deliver?.(message, extra);
  };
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
