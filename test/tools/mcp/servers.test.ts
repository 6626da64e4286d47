import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import {
  beside,
  botFolder,
  connect,
  connected,
  EVERYTHING,
  FILESYSTEM,
  listen,
  node,
  scriptedServer,
  sendJson,
  serveEverything,
  traced,
} from "./support.js";

const notRun = (message: string) => ({ name: "ToolError", message: expect.stringContaining(message) });
const MAY_HAVE_RUN = { name: "Error", message: expect.stringContaining("gave no result") };
const SLOW = { duration: 600, steps: 1 };

async function scripted(tools?: unknown[], name = "crm") {
  const server = scriptedServer(tools);
  const { origin, close } = await listen(server.handle);
  return { server, stopServer: close, mcp: await connected({ [name]: { url: origin } }) };
}

describe("server-everything", () => {
  it("works over stdio, is restarted when killed mid-call, and ends on close", async () => {
    vi.stubEnv("OPENAI_API_KEY", "not-for-servers");
    onTestFinished(() => void vi.unstubAllEnvs());
    const folder = botFolder({ all: { ...traced(EVERYTHING), env: { GIVEN: "yes" } } });
    const pid = () => Number(readFileSync(join(folder, "pid"), "utf8"));
    const mcp = connect(folder);
    expect(mcp.status()).toEqual([{ name: "all", state: "connecting", tools: 0 }]);
    expect([mcp.isPending("all__echo"), mcp.isPending("other__echo")]).toEqual([true, false]);
    await mcp.tried("all__echo");
    expect(mcp.isPending("all__echo")).toBe(false);

    expect(mcp.tool("all__echo").effect).toBe("read");
    expect(mcp.tool("all__toggle-simulated-logging").effect).toBe("write");
    expect(mcp.tools().filter(({ idempotent }) => idempotent)).toEqual([]);
    const env = JSON.parse(String(await mcp.call("all__get-env")));
    expect([env.GIVEN, env.OPENAI_API_KEY]).toEqual(["yes", undefined]);
    expect(await mcp.call("all__get-tiny-image")).toMatchObject([
      expect.stringMatching(/^.*\n\n\[Image: image\/png, [\d,]+ bytes]\n\n.*$/),
      { name: "image.png", mimeType: "image/png" },
    ]);
    const weather = await mcp.call("all__get-structured-content", { location: "Chicago" });
    expect(JSON.parse(String(weather))).toHaveProperty("temperature");
    await expect(mcp.call("all__get-sum", { a: "one" })).rejects.toMatchObject(notRun("Invalid"));

    const resources = await mcp.call("all__list_resources");
    expect(resources).toContain("demo://resource/dynamic/text/{resourceId}");
    expect(resources).toContain("demo://resource/static/document/architecture.md");
    const read = (uri: string) => mcp.call("all__read_resource", { uri });
    expect(await read("demo://resource/dynamic/text/1")).toContain("This is a plaintext resource");
    expect(await read("demo://resource/dynamic/blob/1")).toMatchObject([
      expect.stringMatching(/bytes]$/),
      { name: "1.txt" },
    ]);
    await expect(read("demo://none")).rejects.toMatchObject(notRun("not found"));

    const before = mcp.tools();
    const slow = mcp.call("all__trigger-long-running-operation", SLOW);
    await mcp.call("all__echo", { message: "after it in the pipe" });
    process.kill(pid(), "SIGKILL");
    await expect(slow).rejects.toMatchObject(MAY_HAVE_RUN);
    expect(mcp.status()[0]).toMatchObject({
      state: "failed",
      problem: expect.stringContaining("process ended"),
    });
    await expect.poll(() => mcp.status()[0]?.state).toBe("ready");
    expect(mcp.tools()).toBe(before);
    expect(await mcp.call("all__echo", { message: "back" })).toBe("Echo: back");

    await mcp.close();
    expect(() => process.kill(pid(), 0)).toThrow("ESRCH");
  });

  it("opens a new session when its HTTP server has restarted, and also works over SSE", async () => {
    const [http, sse] = await Promise.all([serveEverything("streamableHttp"), serveEverything("sse")]);
    const mcp = await connected({
      web: { url: http.url },
      old: { type: "sse", url: sse.url },
      untyped: { url: sse.url },
    });
    expect(await mcp.call("untyped__echo", { message: "hi" })).toBe("Echo: hi");
    expect(await mcp.call("web__get-sum", { a: 1, b: 2 })).toContain("is 3");
    const slow = mcp.call("old__trigger-long-running-operation", SLOW).catch((error) => error);
    expect(await mcp.call("old__echo", { message: "hi" })).toBe("Echo: hi");

    await Promise.all([http.kill(), sse.kill()]);
    expect(await slow).toMatchObject(MAY_HAVE_RUN);
    await serveEverything("streamableHttp", http.port);
    expect(await mcp.call("web__get-sum", { a: 2, b: 2 })).toContain("is 4");
  });
});

describe("a local server", () => {
  const shell = (script: string, { command, args }: ReturnType<typeof node>) => ({
    command: "sh",
    args: ["-c", script, command, ...args],
  });
  const pidIn = (folder: string, file = "pid") => Number(readFileSync(join(folder, file), "utf8"));

  it.runIf(process.platform === "linux")("is ended though it runs under a wrapper and stays on", async () => {
    const stays = traced("--import", "data:text/javascript,setTimeout(() => {}, 30000)", FILESYSTEM, ".");
    const mcp = await connected({ wrapped: shell('"$0" "$@"; true', stays) });
    expect(await mcp.call("wrapped__list_allowed_directories")).toContain(mcp.folder);
    await mcp.close();
    // Until it is reaped, an ended process keeps its id but has no command line.
    const commandLine = await readFile(`/proc/${pidIn(mcp.folder)}/cmdline`, "utf8").catch(() => "");
    expect(commandLine).toBe("");
  });

  it("is known to have died though its helper holds the pipes", async () => {
    const mcp = await connected({
      all: shell('sleep 60 & echo $! >> helpers; exec "$0" "$@"', traced(EVERYTHING)),
    });
    const helper = pidIn(mcp.folder, "helpers");
    onTestFinished(() => void process.kill(helper));
    const slow = mcp.call("all__trigger-long-running-operation", SLOW);
    await mcp.call("all__echo", { message: "after it in the pipe" });
    process.kill(pidIn(mcp.folder), "SIGKILL");
    await expect(slow).rejects.toMatchObject(MAY_HAVE_RUN);
    await mcp.close();
  });

  it("names the limit when an answer is too large, and works again", async () => {
    const mcp = await connected({ files: node(FILESYSTEM, ".") });
    writeFileSync(join(mcp.folder, "large.txt"), "x".repeat(6_000_000));
    await expect(mcp.call("files__read_text_file", { path: "large.txt" })).rejects.toMatchObject({
      name: "Error",
      message: expect.stringContaining("over the limit of 10 MB"),
    });
    expect(await mcp.call("files__list_directory", { path: "." })).toContain("large.txt");
  });

  it("has its paths shown in an error, but no key that looks like one", async () => {
    const key = "/k3yK3y/k3yK3y";
    const mcp = await connected({
      moved: node("/no/such/server.js"),
      keyed: node("-e", "throw new Error(process.argv[1])", key),
    });
    expect(mcp.status().map(({ problem }) => problem?.split("It said: ")[1])).toEqual([
      "Error: Cannot find module '/no/such/server.js'",
      "Error: [hidden]",
    ]);
  });
});

describe("a server of the 2026 protocol", () => {
  it("works over stdio, in its own directory", async () => {
    const folder = botFolder({ next: { ...node(beside("modern-server.js")), cwd: "work" } });
    mkdirSync(join(folder, "work"));
    const mcp = connect(folder);
    await mcp.tried();
    expect(await mcp.call("next__where")).toBe(join(folder, "work"));
  });

  it("works over HTTP with headers, and has its changes followed", async () => {
    const tools: Tool[] = [{ name: "first", inputSchema: { type: "object" } }];
    const handler = createMcpHandler(
      () => {
        const server = new Server(
          { name: "next", version: "1" },
          { capabilities: { tools: { listChanged: true } } },
        );
        server.setRequestHandler("tools/list", () => ({ tools }));
        server.setRequestHandler("tools/call", ({ params }) => ({
          content: [{ type: "text", text: params.name }],
        }));
        return server;
      },
      { legacy: "reject" },
    );
    onTestFinished(handler.close);
    const { origin } = await listen(async (request, response) => {
      if (request.headers["x-key"] !== "k") return sendJson(response, 403, {});
      const headers = request.headers as Record<string, string>;
      const answer = await handler.fetch(
        new Request(origin, { method: "POST", headers, body: await text(request) }),
      );
      response.writeHead(answer.status, Object.fromEntries(answer.headers));
      Readable.from(answer.body ?? []).pipe(response);
    });
    const mcp = await connected({ next: { url: origin, headers: { "X-Key": "k" } } });
    expect(await mcp.call("next__first")).toBe("first");

    const unusable = { name: "bad", inputSchema: { type: "string" } } as unknown as Tool;
    tools.splice(0, 1, { name: "second", inputSchema: { type: "object" } }, unusable);
    handler.notify.toolsChanged();
    await expect.poll(mcp.names).toEqual(["next__second"]);
  });
});

describe("a server that cannot be used", () => {
  it("is reported once with its fix, is tried again, and holds up no other", async () => {
    const [wrong, good, gone, locked] = await Promise.all([
      listen((request, response) => sendJson(response, request.method === "POST" ? 404 : 200, {})),
      listen(scriptedServer().handle),
      listen(() => {}),
      listen((_, response) => sendJson(response, 401, {})),
    ]);
    gone.close();
    const crash = 'fs.appendFileSync("starts", "x"); throw new Error("bad key " + process.env.KEY)';
    const folder = botFolder({
      slow: node("-e", "process.stdin.resume()"),
      good: { url: good.origin },
      missing: { command: "errand-no-such-program" },
      astray: { ...node(), cwd: "nowhere" },
      crashing: { ...node("-e", crash), env: { KEY: "hunter2hunter2" } },
      gone: { url: gone.origin },
      wrong: { url: wrong.origin },
      locked: { url: locked.origin },
      keyed: { url: locked.origin, headers: { Authorization: "Bearer old" } },
    });
    const mcp = connect(folder);
    await mcp.tried("good__act");
    expect(await mcp.call("good__act")).toBe("done");
    await mcp.tried("crashing__any");
    await expect.poll(() => readFileSync(join(folder, "starts"), "utf8").length).toBeGreaterThan(1);

    await expect
      .poll(() =>
        Object.fromEntries(mcp.status().map(({ name, state, problem }) => [name, problem ?? state])),
      )
      .toEqual({
        slow: "connecting",
        good: "ready",
        missing: expect.stringContaining("command was not found. Install it"),
        astray: expect.stringContaining('"cwd" does not exist'),
        crashing: expect.stringMatching(/process ended.* It said: Error: bad key \[hidden]$/),
        gone: expect.stringContaining("cannot be reached (ECONNREFUSED)"),
        wrong: expect.stringContaining("answered HTTP 404"),
        locked: expect.stringContaining("`errand mcp login locked`"),
        keyed: expect.stringContaining("refused the Authorization header"),
      });
    expect(mcp.logged("MCP server unavailable")).toHaveLength(7);
    expect(mcp.isPending("missing__tool")).toBe(true);
  });

  it("is given up on when it never answers", async () => {
    const mcp = connect(botFolder({ mute: { url: (await listen(() => {})).origin } }), {
      startTimeoutMs: 20,
    });
    await mcp.tried();
    expect(mcp.status()[0]?.problem).toContain("did not answer in time");
  });
});

describe("a write", () => {
  const status = (code: number) => (response: ServerResponse) => void sendJson(response, code, {});
  const stream = (response: ServerResponse) =>
    response.writeHead(200, { "content-type": "text/event-stream" });
  const error = (code: number) => () => ({ error: { code, message: "no such order" } });

  it.each([
    [
      "an error result",
      () => ({ result: { isError: true, content: [{ type: "text", text: "full" }] } }),
      notRun("full"),
    ],
    ["invalid params", error(-32602), notRun("no such order")],
    ["HTTP 429", status(429), notRun("HTTP 429")],
    ["an internal error", error(-32603), MAY_HAVE_RUN],
    ["HTTP 500", status(500), MAY_HAVE_RUN],
    ["HTTP 504", status(504), MAY_HAVE_RUN],
    [
      "a malformed result",
      () => ({ result: { content: 7 } }),
      { name: "Error", message: "The MCP server crm gave no result: its answer is not valid MCP." },
    ],
    ["a dropped connection", (response: ServerResponse) => void response.destroy(), MAY_HAVE_RUN],
    ["a stream that ends early", (response: ServerResponse) => void stream(response).end(), MAY_HAVE_RUN],
  ])("is sent once, and is called not run only if that is certain: %s", async (_, answer, outcome) => {
    const { server, mcp } = await scripted();
    server.answer = answer;
    await expect(mcp.call("crm__act")).rejects.toMatchObject(outcome);
    expect(server.calls).toHaveLength(1);
  });

  it("succeeds though its result breaks the tool's output schema", async () => {
    const outputSchema = { type: "object", required: ["id"] };
    const { server, mcp } = await scripted([{ name: "act", inputSchema: { type: "object" }, outputSchema }]);
    const content = [{ type: "text", text: "Made." }];
    server.answer = () => ({ result: { content, structuredContent: { key: 7 } } });
    expect(await mcp.call("crm__act")).toBe('Made.\n\n{"key":7}');
  });

  it("keeps its result though that has null for what is not set", async () => {
    const { server, mcp } = await scripted();
    const content = [{ type: "text", text: "Made.", annotations: null }];
    server.answer = () => ({ result: { content, structuredContent: null, isError: null } });
    expect(await mcp.call("crm__act")).toBe("Made.");
    server.answer = () => ({ result: { content: null, structuredContent: { owner: null } } });
    expect(await mcp.call("crm__act")).toBe('{"owner":null}');
  });

  it("has the server's token hidden in an error result", async () => {
    const server = scriptedServer();
    const { origin } = await listen(server.handle);
    const mcp = await connected({
      crm: { url: origin, headers: { Authorization: "Bearer hunter2hunter2" } },
    });
    server.answer = () => ({
      result: { isError: true, content: [{ type: "text", text: "Bad: hunter2hunter2" }] },
    });
    await expect(mcp.call("crm__act")).rejects.toMatchObject({ name: "ToolError", message: "Bad: [hidden]" });
  });

  it("waits beyond the SDK's minute, until the runner's signal", async () => {
    const { server, mcp } = await scripted();
    const arrived = new Promise((resolve) => (server.answer = () => void resolve(true)));
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const runner = new AbortController();
    const running = mcp.call("crm__act", {}, runner.signal).catch((thrown) => thrown);
    await arrived;
    vi.advanceTimersByTime(3_600_000);
    runner.abort("the runner's time-out");
    expect(await running).toMatchObject({ name: "SdkError", message: "the runner's time-out" });
  });

  it("moves to a new session when the old one is refused, unless the tool has changed", async () => {
    const { server, mcp } = await scripted();
    server.session++;
    server.tools = [{ name: "act" }, { name: "added" }];
    expect(await Promise.all([1, 2, 3].map((n) => mcp.call("crm__act", { n })))).toEqual([
      "done",
      "done",
      "done",
    ]);
    expect(mcp.names()).toEqual(["crm__act", "crm__added"]);

    server.session++;
    server.tools = [{ name: "act", inputSchema: { properties: { force: { type: "boolean" } } } }];
    await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("changed or removed"));
    expect(server.calls).toHaveLength(3);
    expect(mcp.logged("MCP server unavailable")).toEqual([]);
  });

  it("is not run while the server is down, whose tools stay on offer", async () => {
    const { stopServer, mcp } = await scripted();
    expect(await mcp.call("crm__act")).toBe("done");
    stopServer();
    await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("ECONNREFUSED"));
    await expect.poll(() => mcp.status()[0]).toMatchObject({ state: "failed", tools: 1 });
    await expect(mcp.call("crm__act")).rejects.toMatchObject(notRun("is unavailable"));
  });
});

it("finds a change of tools that was not announced", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { server, mcp } = await scripted();
  server.tools = [{ name: "other" }];
  vi.advanceTimersByTime(60_000).useRealTimers();
  await expect.poll(mcp.names).toEqual(["crm__other"]);
});

describe("odd tools", () => {
  it("get short, distinct names that map back and do not depend on their neighbours", async () => {
    const long = "t".repeat(40);
    const given = [`${long}1`, `${long}2`, "a.b", "a/b", "a_b", "注文"];
    const name = "s".repeat(30);
    const { server, mcp } = await scripted(
      given.map((tool) => ({ name: tool })),
      name,
    );
    for (const tool of mcp.names()) {
      expect(tool).toMatch(/^s{30}__[\w-]{1,32}$/);
      await mcp.call(tool);
    }
    expect(server.calls.map((call) => call.name).sort()).toEqual(given.toSorted());
    const alone = await scripted([{ name: "a/b" }], name);
    expect(mcp.names()).toEqual(expect.arrayContaining([`${name}__a_b`, ...alone.mcp.names()]));
    expect((await scripted(undefined, "My CRM__eu")).mcp.names()[0]).toMatch(/^My_CRM_eu_[0-9a-f]{6}__act$/);
  });

  it("are skipped with a warning if unusable, and are writes unless they say otherwise", async () => {
    const { mcp } = await scripted([
      { name: "dangling", inputSchema: { properties: { a: { $ref: "#/$defs/gone" } } } },
      { name: "mistyped", inputSchema: { properties: { a: { type: "str" } } } },
      { name: "scalar", inputSchema: { type: "string" } },
      null,
      { name: "hinted", description: null, annotations: { readOnlyHint: "true", idempotentHint: true } },
      { name: "hinted", annotations: { readOnlyHint: true } },
      { name: "look", annotations: { readOnlyHint: true } },
    ]);
    expect(mcp.tools().map(({ name, effect }) => `${name} ${effect}`)).toEqual([
      "crm__hinted write",
      "crm__look read",
    ]);
    const skipped = mcp.logged("MCP tool skipped").map(({ tool }) => tool);
    expect(skipped).toEqual(["dangling", "mistyped", "scalar", undefined, "hinted"]);
  });
});
