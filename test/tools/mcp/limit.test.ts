import type { RequestListener, ServerResponse } from "node:http";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { mcpLogin } from "../../../src/cli/mcp.js";
import { botFolder, connected, listen, scriptedServer, sendJson } from "./support.js";

const MB = 2 ** 20;
const LIMIT = "over the limit of 10 MB";
/** Not a `ToolError`, which would mean that nothing was done. */
const UNKNOWN_OUTCOME = { name: "Error", message: expect.stringContaining(LIMIT) };
const JSON_BODY = { "content-type": "application/json" };
const EVENTS = { "content-type": "text/event-stream" };
const GZIP = { "content-encoding": "gzip" };
const DONE = { result: { content: [{ type: "text", text: "done" }] } };

/** Sends for as long as the client reads, short of a bound that keeps a failing test harmless. */
function flood({ opening = "", piece = "x" } = {}) {
  const chunk = Buffer.alloc(60_000, piece);
  const floods: Promise<number>[] = [];
  async function send(response: ServerResponse) {
    let sent = 0;
    function* chunks() {
      yield opening;
      for (; sent < 100 * MB; sent += chunk.length) yield chunk;
    }
    await pipeline(Readable.from(chunks()), response).catch(() => {});
    return sent;
  }
  return {
    into: (response: ServerResponse) => void floods.push(send(response)),
    async expectCutOff() {
      expect(floods).not.toEqual([]);
      // The limit, and what the buffers on the way hold.
      for (const sent of await Promise.all(floods)) expect(sent).toBeLessThan(40 * MB);
    },
  };
}

async function serve(listener: RequestListener, type = "http") {
  return connected({ crm: { type, url: (await listen(listener)).origin } });
}

describe("over Streamable HTTP", () => {
  it.each([
    ["a JSON body", 200, JSON_BODY, {}],
    ["a body of another type", 200, { "content-type": "text/html" }, {}],
    ["an error's body", 500, JSON_BODY, {}],
    ["a refusal's body", 401, JSON_BODY, {}],
    ["a line", 200, EVENTS, { opening: "data: " }],
    ["an event of many lines", 200, EVENTS, { piece: `data: ${"x".repeat(992)}\r\n` }],
    ["an event in a stream that could be resumed", 200, EVENTS, { opening: "id: 1\ndata:\n\ndata: " }],
  ])("%s without end fails that call alone", async (_, status, headers, shape) => {
    const server = scriptedServer();
    const mcp = await serve(server.handle);
    const waiting = new Promise<ServerResponse>((resolve) => (server.answer = (one) => void resolve(one)));
    const other = mcp.call("crm__act");
    const otherResponse = await waiting;
    const otherId = server.lastId;

    const endless = flood(shape);
    server.answer = (response) => endless.into(response.writeHead(status, headers));
    await expect(mcp.call("crm__act")).rejects.toMatchObject(UNKNOWN_OUTCOME);
    await endless.expectCutOff();

    sendJson(otherResponse, 200, { jsonrpc: "2.0", id: otherId, ...DONE });
    server.answer = () => DONE;
    expect([await other, await mcp.call("crm__act")]).toEqual(["done", "done"]);
    expect(server.calls).toHaveLength(3);
  });

  it("an event without end in a resumed stream fails the call, and the server works again", async () => {
    const server = scriptedServer();
    const endless = flood({ opening: "data: " });
    const mcp = await serve((request, response) =>
      request.headers["last-event-id"]
        ? endless.into(response.writeHead(200, EVENTS))
        : server.handle(request, response),
    );
    server.answer = (response) => void response.writeHead(200, EVENTS).end("retry: 1\nid: 1\ndata:\n\n");
    await expect(mcp.call("crm__act")).rejects.toMatchObject(UNKNOWN_OUTCOME);
    await endless.expectCutOff();
    server.answer = () => DONE;
    expect(await mcp.call("crm__act")).toBe("done");
  });

  it.each(["\n", "\r\n", "\r"])("small events add up to any size, with lines ending in %j", async (end) => {
    const server = scriptedServer();
    const mcp = await serve(server.handle);
    server.answer = (response) => {
      response
        .writeHead(200, EVENTS)
        .write(`event: other${end}data: ${"x".repeat(4000)}${end}${end}`.repeat(2700));
      response.end(`data: ${JSON.stringify({ jsonrpc: "2.0", id: server.lastId, ...DONE })}\n\n`);
    };
    expect(await mcp.call("crm__act")).toBe("done");
  });

  it("an answer just within the limit is read", async () => {
    const server = scriptedServer();
    const mcp = await serve(server.handle);
    server.answer = () => ({ result: { ...DONE.result, padding: "x".repeat(10 * MB - 200) } });
    expect(await mcp.call("crm__act")).toBe("done");
  });
});

describe("over the older SSE transport", () => {
  async function olderServer() {
    const server = { answer: (_stream: ServerResponse, _post: ServerResponse): object | undefined => DONE };
    const serverInfo = { name: "older", version: "1" };
    const results: Record<string, object> = {
      initialize: { result: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo } },
      "tools/list": { result: { tools: [{ name: "act" }] } },
    };
    let stream: ServerResponse;
    const mcp = await serve(async (request, response) => {
      if (request.method === "GET") {
        stream = response.writeHead(200, EVENTS);
        return void stream.write("event: endpoint\ndata: /messages\n\n");
      }
      const { id, method } = JSON.parse(await text(request));
      const body = method === "tools/call" ? server.answer(stream, response) : results[method];
      if (body) stream.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, ...body })}\n\n`);
      if (!response.headersSent) sendJson(response, 202, {});
    }, "sse");
    return { server, mcp };
  }

  it.each(["an event", "an error's body"])("%s without end fails the call", async (what) => {
    const { server, mcp } = await olderServer();
    const endless = flood({ opening: "data: " });
    server.answer = (stream, post) => endless.into(what === "an event" ? stream : post.writeHead(500));
    await expect(mcp.call("crm__act")).rejects.toMatchObject(UNKNOWN_OUTCOME);
    await endless.expectCutOff();
    server.answer = () => DONE;
    expect(await mcp.call("crm__act")).toBe("done");
  });
});

it.each([
  ["http", JSON_BODY],
  ["http", EVENTS],
  ["sse", EVENTS],
])("a first answer without end is reported with the limit: %s, %j", async (type, headers) => {
  const endless = flood({ opening: "data: " });
  const mcp = await serve((_, response) => endless.into(response.writeHead(200, headers)), type);
  expect(mcp.status()[0]).toMatchObject({ state: "failed", problem: expect.stringContaining(LIMIT) });
  await endless.expectCutOff();
});

async function signIn(discovery: (response: ServerResponse) => void) {
  const { origin } = await listen((request, response) => {
    if (request.url === "/.well-known/oauth-authorization-server") discovery(response);
    else sendJson(response, request.method === "POST" ? 401 : 404, {});
  });
  const terminal = { input: new PassThrough(), print() {}, openBrowser() {} };
  return mcpLogin(botFolder({ crm: { url: origin } }), "crm", terminal);
}

it.each([200, 500])("a sign-in stops reading a discovery document with status %i", async (status) => {
  const endless = flood();
  await expect(signIn((response) => endless.into(response.writeHead(status)))).rejects.toThrow(LIMIT);
  await endless.expectCutOff();
});

it("a compressed body counts as what it unpacks to", async () => {
  const small = gzipSync(Buffer.alloc(11 * MB, "x"));
  const send = (response: ServerResponse) => response.writeHead(200, { ...EVENTS, ...GZIP }).end(small);
  const mcp = await serve((_, response) => send(response), "sse");
  expect(mcp.status()[0]?.problem).toContain(LIMIT);
  await expect(signIn(send)).rejects.toThrow(LIMIT);
});
