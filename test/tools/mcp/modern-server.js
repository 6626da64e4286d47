// A stdio server that speaks only the 2026 protocol.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(
  () => {
    const server = new McpServer({ name: "modern", version: "1" });
    server.registerTool("where", {}, () => ({ content: [{ type: "text", text: process.cwd() }] }));
    return server;
  },
  { legacy: "reject" },
);
