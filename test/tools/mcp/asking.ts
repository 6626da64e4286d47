import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";
import { askingServer } from "./asking-server.js";
import { beside, listen, node } from "./support.js";

export const GENERATIONS = ["2026", "2025"] as const;
export type Generation = (typeof GENERATIONS)[number];

export const ASKING_PROCESS = node(beside("asking-server.js"), "--stdio");

/** The asking server over HTTP, speaking only one generation of the protocol. */
export async function serveAsking(generation: Generation) {
  const seen = {
    calls: [] as unknown[],
    booked: [] as unknown[],
    isPaid: false,
    gate: undefined as Promise<void> | undefined,
  };
  const handler = createMcpHandler(() => askingServer(seen), { legacy: "reject" });
  const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  onTestFinished(async () => {
    await Promise.all([handler.close(), ...[...sessions.values()].map((session) => session.close())]);
  });

  async function inSession(request: Request): Promise<Response> {
    const known = sessions.get(request.headers.get("mcp-session-id") ?? "");
    if (known) return known.handleRequest(request);
    const transport: WebStandardStreamableHTTPServerTransport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await askingServer(seen).connect(transport);
    return transport.handleRequest(request);
  }

  const { origin } = await listen(async (incoming, response) => {
    const headers = incoming.headers as Record<string, string>;
    const body = (await text(incoming)) || undefined;
    const request = new Request(origin, { method: incoming.method, headers, body });
    const answer = await (generation === "2026" ? handler.fetch(request) : inSession(request));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    Readable.from(answer.body ?? []).pipe(response);
  });
  return Object.assign(seen, { config: { url: origin } });
}
