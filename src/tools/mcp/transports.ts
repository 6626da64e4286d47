import type { ChildProcess } from "node:child_process";
import {
  type FetchLike,
  type JSONRPCMessage,
  ProtocolErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServerConfig } from "../../config/mcp.js";
import { pause } from "../../util/async.js";
import { hasMarks, unmarkNumbers } from "../../util/long-numbers.js";
import { endTree } from "../declared/process-tree.js";
import { LocalOverflow, MarkingReadBuffer, markOutgoing } from "./exact-wire.js";

/** How long a server has to end by itself, once its input is closed. */
const PARTING_MS = 1000;
const TRAILING_OUTPUT_MS = 200;

export const isLocalOverflow = (error: Error): boolean => error instanceof LocalOverflow;

export function createTransport(
  server: McpServerConfig,
  fetch: FetchLike,
  onStderr: (text: string) => void,
): Transport {
  if (server.transport === "stdio") {
    const { command, args, env, cwd } = server;
    const transport = new ProcessTransport({
      command,
      args,
      env,
      cwd,
      stderr: "pipe",
    });
    transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
    return transport;
  }
  const Remote = server.transport === "sse" ? SseTransport : HttpTransport;
  return new Remote(new URL(server.url), { fetch, requestInit: { headers: server.headers } });
}

/** The SDK minds one process, but a server often runs under `npx` or a shell, or starts helpers. */
class ProcessTransport extends StdioClientTransport {
  readonly #exited = new AbortController();
  #closing: Promise<void> | undefined;

  override async start(): Promise<void> {
    // Nothing public gives a message's text before it is parsed.
    Reflect.set(this, "_readBuffer", new MarkingReadBuffer());
    const started = super.start();
    // The SDK waits for the process's pipes, which a helper can hold open for ever. Nothing public
    // tells of the exit itself, so this reads a private member, and the SDK's version is pinned.
    const child = Reflect.get(this, "_process") as ChildProcess | undefined;
    child?.once("exit", () => {
      this.#exited.abort();
      const release = (): void => [child.stdout, child.stderr].forEach((pipe) => void pipe?.destroy());
      // After a stall, timers run before pipes are read.
      setTimeout(() => setImmediate(release), TRAILING_OUTPUT_MS).unref();
    });
    await started;
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    const json = JSON.stringify(markOutgoing(message));
    const input = (Reflect.get(this, "_process") as ChildProcess | undefined)?.stdin;
    if (!input || !hasMarks(json)) return super.send(message);
    await new Promise((resolve) => input.write(`${unmarkNumbers(json)}\n`, resolve));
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

class SseTransport extends SSEClientTransport {
  override send(message: JSONRPCMessage): Promise<void> {
    return super.send(markOutgoing(message));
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
    return super.send(markOutgoing(message), {
      ...options,
      onRequestStreamEnd: options?.onRequestStreamEnd ?? giveUp,
    });
  }
}
