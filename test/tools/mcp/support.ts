import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { createLog } from "../../../src/config/log.js";
import { loadMcpConfig } from "../../../src/config/mcp.js";
import type { JsonObject } from "../../../src/ports/json.js";
import type { ToolContext } from "../../../src/tools/define-tool.js";
import { connectMcp, type McpOptions, openCredentials } from "../../../src/tools/mcp/index.js";

export const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));
export const EVERYTHING = beside(
  "../../../node_modules/@modelcontextprotocol/server-everything/dist/index.js",
);
export const FILESYSTEM = beside(
  "../../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js",
);

export const node = (...args: string[]) => ({ command: process.execPath, args });

/** Runs a server, and writes its process id to the file "pid". */
export const traced = (...args: string[]) =>
  node(
    "--import",
    'data:text/javascript,import fs from "fs"; fs.writeFileSync("pid", String(process.pid))',
    ...args,
  );

export function botFolder(mcpServers?: object) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "errand-mcp-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  if (mcpServers) writeFileSync(join(folder, "mcp.json"), JSON.stringify({ mcpServers }));
  return folder;
}

export function connect(folder: string, options: Partial<McpOptions> = {}) {
  const logs: Record<string, unknown>[] = [];
  const log = createLog({ secrets: [], destination: { write: (line) => logs.push(JSON.parse(line)) } });
  const servers = loadMcpConfig(folder, {});
  const source = connectMcp({ servers, folder, log, credentials: openCredentials(folder), ...options });
  onTestFinished(() => source.close());
  const tool = (name: string) =>
    source.tools().find((one) => one.name === name) ??
    expect.fail(`No ${name}: ${JSON.stringify(source.status())}`);
  return {
    ...source,
    tool,
    names: () => source.tools().map(({ name }) => name),
    logged: (message: string) => logs.filter(({ msg }) => msg === message),
    call: async (name: string, args: JsonObject = {}, signal = new AbortController().signal) =>
      tool(name).execute(args, { signal } as ToolContext),
  };
}

export async function connected(mcpServers: object) {
  const folder = botFolder(mcpServers);
  const mcp = connect(folder);
  await mcp.tried();
  return { ...mcp, folder };
}

export async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

export async function serveEverything(transport: "streamableHttp" | "sse", port = 0) {
  const child = fork(EVERYTHING, [transport], {
    execArgv: ["--import", new URL("loopback.js", import.meta.url).href],
    env: { PORT: String(port) },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const exited = once(child, "exit");
  const kill = async () => void (child.kill("SIGKILL") && (await exited));
  onTestFinished(kill);
  const [bound] = await once(child, "message");
  return {
    port: bound as number,
    url: `http://127.0.0.1:${bound}/${transport === "sse" ? "sse" : "mcp"}`,
    kill,
  };
}

/** With no connection kept, a later request finds out for certain whether the server is up. */
export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", connection: "close", ...headers });
  response.end(JSON.stringify(body));
}

/** A 2025 server that says whatever a test wants, which a real SDK would not allow. */
export function scriptedServer(tools: unknown[] = [{ name: "act" }]) {
  const server = {
    tools,
    session: 1,
    instructions: undefined as string | undefined,
    calls: [] as { name: string; arguments: unknown }[],
    /** The JSON-RPC id of the latest call. */
    lastId: undefined as unknown,
    /** Gives the body of the answer, or else writes to the response itself. */
    answer: (_response: ServerResponse): object | undefined => ({
      result: { content: [{ type: "text", text: "done" }] },
    }),
    async handle(request: IncomingMessage, response: ServerResponse) {
      if (request.method !== "POST") return sendJson(response, 405, {});
      const { id, method, params } = JSON.parse(await text(request));
      const reply = (body: object) =>
        sendJson(response, 200, { jsonrpc: "2.0", id, ...body }, { "mcp-session-id": server.session });
      if (method === "initialize") {
        const serverInfo = { name: "scripted", version: "1" };
        const { instructions } = server;
        return reply({
          result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo, instructions },
        });
      }
      if (request.headers["mcp-session-id"] !== String(server.session)) return sendJson(response, 404, {});
      if (id === undefined) return sendJson(response, 202, {});
      if (method === "tools/list") {
        const next = Number(params.cursor ?? 0) + 5;
        const nextCursor = next < server.tools.length ? String(next) : undefined;
        return reply({ result: { tools: server.tools.slice(next - 5, next), nextCursor } });
      }
      server.calls.push(params);
      server.lastId = id;
      const body = server.answer(response);
      if (body) reply(body);
    },
  };
  return server;
}
