import type { ChildProcess } from "node:child_process";
import { Readable } from "node:stream";
import {
  type FetchLike,
  ProtocolErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, fetch as undiciFetch } from "undici";
import type { McpServerConfig } from "../../config/mcp.js";
import { pause } from "../../util/async.js";
import { lightFetch } from "../../util/light-fetch.js";
import { endTree } from "../declared/process-tree.js";

/** How long a server has to end by itself, once its input is closed. */
const PARTING_MS = 1000;
const TRAILING_OUTPUT_MS = 200;

/** Node's own `fetch` gives up after five silent minutes, and a tool may be allowed longer. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

export const patientFetch: FetchLike = async (url, init) => {
  if (typeof init?.body !== "string") {
    return undiciFetch(url, { ...(init as object), dispatcher }) as unknown as Response;
  }
  const { body, ...response } = await lightFetch(url, init);
  let stream: unknown;
  // Most answers are read whole. Only an event stream needs the costly web stream.
  return {
    ...response,
    get body() {
      stream ??= Readable.toWeb(body);
      return stream;
    },
  } as Response;
};

export function createTransport(
  server: McpServerConfig,
  fetch: FetchLike,
  onStderr: (text: string) => void,
): Transport {
  if (server.transport === "stdio") {
    const { command, args, env, cwd } = server;
    const transport = new ProcessTransport({ command, args, env, cwd, stderr: "pipe" });
    transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
    return transport;
  }
  const Remote = server.transport === "sse" ? SSEClientTransport : HttpTransport;
  return new Remote(new URL(server.url), { fetch, requestInit: { headers: server.headers } });
}

/** The SDK minds one process, but a server often runs under `npx` or a shell, or starts helpers. */
class ProcessTransport extends StdioClientTransport {
  readonly #exited = new AbortController();
  #closing: Promise<void> | undefined;

  override async start(): Promise<void> {
    const started = super.start();
    // The SDK keeps the process private, and waits for its pipes, which a helper can hold open for ever.
    const child = Reflect.get(this, "_process") as ChildProcess | undefined;
    child?.once("exit", () => {
      this.#exited.abort();
      const release = (): void => [child.stdout, child.stderr].forEach((pipe) => void pipe?.destroy());
      // After a stall, timers run before pipes are read.
      setTimeout(() => setImmediate(release), TRAILING_OUTPUT_MS).unref();
    });
    await started;
  }

  /** The SDK also closes it, and whoever asks second must wait as well. */
  override close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const { pid } = this;
    const closed = super.close();
    if (pid && (await pause(PARTING_MS, this.#exited.signal))) await endTree(pid);
    await closed;
  }
}

/** The SDK leaves a request waiting for ever when its stream ends with no answer. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    const error = {
      code: ProtocolErrorCode.InternalError,
      message: "The connection closed before the server answered.",
    };
    // If the request has had its answer, the client drops this second one.
    const giveUp = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd: options?.onRequestStreamEnd ?? giveUp });
  }
}
