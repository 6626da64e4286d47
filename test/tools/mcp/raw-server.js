// A server that never parses a call, so that it sees and sends every digit. Run alone, it speaks stdio.
import { createInterface } from "node:readline";

const TOOLS =
  `[{"name": "echo", "inputSchema": {"type": "object", "$defs": {"id": {"type": "integer", "minimum": 1}},
  "properties": {"id": {"$ref": "#/$defs/id"}, "ref": {"type": "string"}, "limit": {"type": "integer", "default": 5},
    "most": {"type": "integer", "maximum": 9223372036854775807, "default": 9223372036854775807},
    "items": {"type": "array", "items": {"anyOf": [{"type": "null"}, {"properties": {"id": {"type": "number"}}}]}}}}},
  {"name": "draw", "annotations": {"readOnlyHint": true}}]`.replaceAll("\n", "");
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export function answer(request) {
  const { id, method, params } = JSON.parse(request);
  if (id === undefined) return undefined;
  const reply = (body) => `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${body}}`;
  if (method === "initialize") {
    return reply(
      '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}',
    );
  }
  if (method === "tools/list") return reply(`"result":{"tools":${TOOLS}}`);
  if (method !== "tools/call") return reply('"error":{"code":-32601,"message":"Method not found"}');
  if (params.name === "draw")
    return reply(`"result":{"content":[{"type":"image","mimeType":"image/png","data":"${PNG}"}]}`);
  const [, got] = /"arguments":(\{(?:[^{}]|\{[^{}]*\})*\})/.exec(request);
  return reply(`"result":{"content":[],"structuredContent":{"got":${got},"rate":0.12345678901234567891}}`);
}

if (process.argv[2] === "stdio") {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = answer(line);
    if (reply) console.log(reply);
  }
}
