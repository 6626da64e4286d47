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
import { lightFetch } from "../../light-fetch.js";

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
    const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe" });
    transport.stderr?.on("data", (chunk) => onStderr(String(chunk)));
    return transport;
  }
  const Remote = server.transport === "sse" ? SSEClientTransport : HttpTransport;
  return new Remote(new URL(server.url), { fetch, requestInit: { headers: server.headers } });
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
