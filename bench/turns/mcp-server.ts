import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

const inputSchema = { type: "object", properties: { order: { type: "string" } }, required: ["order"] };
const TOOLS = [
  { name: "track", description: "Gives an order's tracking code.", annotations: { readOnlyHint: true } },
  { name: "refund", description: "Refunds an order." },
].map((tool) => ({ ...tool, inputSchema }));

interface Message {
  id?: number | string;
  method: string;
  params: { name: string; arguments: { order: string } };
}

/** Streamable HTTP with plain JSON answers and no SDK, so that it takes little CPU from the bots. */
export async function startMcpServer(call: (tool: string, order: string) => string) {
  function answer({ method, params }: Message) {
    if (method === "tools/call") {
      return { result: { content: [{ type: "text", text: call(params.name, params.arguments.order) }] } };
    }
    if (method === "tools/list") return { result: { tools: TOOLS } };
    if (method !== "initialize") return { error: { code: -32601, message: "Method not found" } };
    const serverInfo = { name: "shop", version: "1" };
    return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } };
  }

  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const message = (await json(request).catch(() => ({}))) as Message;
    if (message.id === undefined) return void response.writeHead(202).end();
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id: message.id, ...answer(message) }));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
