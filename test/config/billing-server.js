// A stdio MCP server with one order, whose answers are JSON.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const refunds = new Map();
let made = 0;
const answer = (data) => ({ content: [{ type: "text", text: JSON.stringify(data) }] });

serveStdio(() => {
  const server = new McpServer({ name: "billing", version: "1" });
  const byId = z.object({ id: z.int() });
  server.registerTool("order", { inputSchema: byId, annotations: { readOnlyHint: true } }, ({ id }) =>
    answer({ id, customer: "Ada Lindgren", refunded: [...refunds.values()].reduce((a, b) => a + b, 0) }),
  );
  server.registerTool(
    "refund",
    { inputSchema: z.object({ order: z.int(), amount: z.number() }) },
    ({ amount }) => {
      const id = 900 + ++made;
      refunds.set(id, amount);
      return answer({ id });
    },
  );
  server.registerTool("cancel_refund", { inputSchema: byId }, ({ id }) =>
    answer({ cancelled: refunds.delete(id) && id }),
  );
  return server;
});
