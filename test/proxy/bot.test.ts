import http from "node:http";
import { getGlobalDispatcher } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { readBotFolder } from "../../src/app/bot-folder.js";
import { createLog } from "../../src/config/log.js";
import { loadMcpConfig } from "../../src/config/mcp.js";
import { proxiesIn } from "../../src/config/proxies.js";
import { createBot } from "../../src/index.js";
import { createEmbedder } from "../../src/model/embeddings.js";
import type { ToolContext } from "../../src/tools/define-tool.js";
import { fetchPage } from "../../src/tools/web/fetch-page.js";
import { botFolder } from "../cli/command.js";
import { startDiscord } from "../support/discord/index.js";
import { startOpenAI } from "../support/openai/index.js";
import { calls, lastText, PLATFORMS, toolResults, until } from "../support/scene.js";
import { startSlack } from "../support/slack/index.js";
import { connect, listen, scriptedServer } from "../tools/mcp/support.js";
import { PASSWORD, startProxy, withoutDns } from "./proxy.js";

const log = createLog({ level: "silent", secrets: [] });
const { signal } = new AbortController();
const START = { slack: startSlack, discord: startDiscord };

async function closing<Server extends { close(): Promise<void> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(() => server.close());
  return server;
}

async function start(env: Record<string, string>, files = {}) {
  const bot = createBot({ folder: botFolder(files), env, log });
  onTestFinished(() => bot.stop());
  await bot.start();
  return bot;
}

test.each(PLATFORMS)("a bot on %s reaches everything through the proxy of its env", async (platform) => {
  withoutDns();
  const proxy = await startProxy();
  const chat = await closing<Awaited<ReturnType<(typeof START)[typeof platform]>>>(
    START[platform]({ publish: proxy.publish("chat") }),
  );
  const ai = await closing(startOpenAI());
  const crm = proxy.publish("crm")((await listen(scriptedServer().handle)).origin);
  const site = proxy.publish("site")(
    (await listen(({ url }, response) => response.end(`page ${url}`))).origin,
  );
  const globals = () => [getGlobalDispatcher(), http.request, http.globalAgent, { ...process.env }];
  const before = globals();
  const bot = await start(
    {
      ...chat.env,
      ...ai.env,
      OPENAI_BASE_URL: proxy.publish("model")(ai.env.OPENAI_BASE_URL),
      http_proxy: proxy.url,
    },
    {
      "mcp.json": JSON.stringify({ mcpServers: { crm: { url: crm } } }),
      "errand.yaml": JSON.stringify({
        web: { domains: ["site.errand.test"] },
        tools: {
          crm__act: { effect: "read" },
          stock: { description: "Stock.", http: { url: `${site}/stock?all` } },
          variables: {
            description: "Variables.",
            effect: "read",
            command: [process.execPath, "-p", "process.env.HTTP_PROXY + ' ' + process.env.no_proxy"],
          },
        },
      }),
    },
  );
  await until(() =>
    expect(proxy.seen.filter((line) => line.startsWith(`POST ${crm}`)).length).toBeGreaterThan(2),
  );

  let results: string[] = [];
  ai.respond = (asked) => {
    results = toolResults(asked);
    if (results.length > 0) return "All done";
    return calls(
      ["stock", {}],
      ["fetch_page", { url: `${site}/news` }],
      ["variables", {}],
      ["read_attachment", { id: /\w+\/note\.txt/.exec(lastText(asked))?.[0] }],
      ["attach_file", { name: "reply.txt", text: "sent back" }],
      ["crm__act", {}],
    );
  };
  const person = chat.addPerson("Alice");
  const files = [{ name: "note.txt", mimeType: "text/plain", bytes: Buffer.from("words of the note") }];
  const spot = await chat.mention(person, chat.addChannel("support"), "go", { files });
  await until(() => expect(chat.messages(spot).map(({ text }) => text)).toContain("All done"));
  await until(() =>
    expect(chat.messages(spot).flatMap(({ files }) => files)).toMatchObject([{ text: "sent back" }]),
  );
  expect(results).toEqual(
    [
      "page /stock?all",
      "page /news",
      `http://[secret]@${proxy.host} localhost,127.0.0.1,::1`,
      "words of the note",
      "reply.txt",
      "done",
    ].map((text) => expect.stringContaining(text)),
  );

  const tunnels = () => proxy.seen.filter((line) => line.startsWith("CONNECT"));
  expect(tunnels()).toEqual(["CONNECT chat.errand.test:80"]);
  proxy.restart();
  await until(() => expect([tunnels().length, chat.connections()]).toEqual([2, 1]));
  await bot.stop();
  await until(() => expect(chat.connections()).toBe(0));
  expect([...proxy.refused, ...chat.violations, ...ai.violations]).toEqual([]);
  expect(globals()).toEqual(before);
});

test.each(PLATFORMS)("a proxy that refuses only the socket of %s is named", async (platform) => {
  const proxy = await startProxy();
  let own = "";
  const publish = (origin: string) => {
    own = origin;
    return "http://unlisted.errand.test";
  };
  const chat = await closing<Awaited<ReturnType<(typeof START)[typeof platform]>>>(
    START[platform]({ publish }),
  );
  const apis = platform === "slack" ? { SLACK_API_URL: `${own}/api/` } : { DISCORD_API_URL: `${own}/api` };
  await expect(start({ ...chat.env, ...apis, HTTP_PROXY: proxy.url })).rejects.toThrow(
    `The proxy ${proxy.host} (HTTP_PROXY) did not connect to unlisted.errand.test:80 (HTTP 403)`,
  );
  // Its API is on loopback, and so was reached directly.
  expect(proxy.seen).toEqual([]);
});

test.each([
  ["http", "wants credentials that it accepts (HTTP 407)"],
  ["https", "wants credentials that it accepts (HTTP 407)"],
  ["http", "cannot be reached (ECONNREFUSED)"],
  ["https", "cannot be reached (ECONNREFUSED)"],
])("over %s, every client says that the proxy %s", async (scheme, fault) => {
  const proxy = await startProxy();
  if (fault.includes("REFUSED")) proxy.close();
  const env = { HTTP_PROXY: `http://errand:wrong-password@${proxy.host}` };
  const proxies = proxiesIn(env);
  const url = `${scheme}://any.errand.test`;
  const folder = botFolder({
    "mcp.json": JSON.stringify({ mcpServers: { a: { url }, b: { url, type: "sse" } } }),
    "errand.yaml": JSON.stringify({
      tools: { pay: { description: "Pays.", http: { method: "POST", url } } },
    }),
  });
  const { tools, mcpServers: servers } = await readBotFolder(folder, env);
  const mcp = connect(folder, { servers });
  await mcp.tried();
  const context = { signal, callId: "1", requester: { id: "U1", name: "Alice" } } as ToolContext;
  const failures = await Promise.all(
    [
      tools[0]?.execute({}, context),
      start({ ...env, SLACK_BOT_TOKEN: "xoxb-1", SLACK_APP_TOKEN: "xapp-1", SLACK_API_URL: url }),
      start({ ...env, DISCORD_TOKEN: "a.b.c", DISCORD_API_URL: url }),
      createEmbedder({ baseUrl: url, model: "any", proxies }).embed(["text"], signal),
      fetchPage(url, { signal, proxies, resolve: async () => [], isListed: () => true }),
    ].map((attempt) => Promise.resolve(attempt).catch(String)),
  );
  const said = [...failures, ...mcp.status().map(({ problem }) => problem)];
  expect(said).toEqual(
    Array(7).fill(expect.stringContaining(`The proxy ${proxy.host} (HTTP_PROXY) ${fault}`)),
  );
  expect(said.join()).not.toContain("wrong-password");
  // So nobody is asked whether the write ran.
  expect(failures[0]).toMatch(/^ToolError: .* Nothing was sent\.$/);
});

test("a local MCP server gets the variables, and its errors do not show the password", async () => {
  const server = { command: process.execPath, args: ["-e", "throw new Error(process.env.https_proxy)"] };
  const folder = botFolder({ "mcp.json": JSON.stringify({ mcpServers: { server } }) });
  const HTTPS_PROXY = `http://errand:${encodeURIComponent(PASSWORD)}@proxy.errand.test`;
  const mcp = connect(folder, { servers: loadMcpConfig(folder, { HTTPS_PROXY }) });
  await mcp.tried();
  expect(mcp.status()[0]?.problem).toMatch(/Error: \[hidden\]$/);
});

test("the page fetcher's guard holds through a proxy, at each redirect", async () => {
  const proxy = await startProxy();
  const { origin } = await listen(({ url = "" }, response) => {
    const location = new URL(url, "http://base.errand.test").searchParams.get("to");
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end("a page");
  });
  // The proxy would serve every one of them.
  for (const name of ["public", "private", "mixed", "unknown", "listed", "direct"])
    proxy.publish(name)(origin);
  const PUBLIC = "127.0.0.2";
  const addresses: Record<string, string[]> = {
    public: [PUBLIC],
    private: ["127.0.0.1"],
    mixed: [PUBLIC, "127.0.0.1"],
    direct: ["127.0.0.1"],
  };
  const read = (url: string) =>
    fetchPage(url, {
      signal,
      proxies: proxiesIn({ HTTP_PROXY: proxy.url, NO_PROXY: "direct.errand.test" }),
      resolve: async (host) => addresses[host.replace(".errand.test", "")] ?? [],
      isAllowedAddress: (address) => address === PUBLIC,
      isListed: (address) => /^http:\/\/(listed|private)\./.test(address),
    }).then(({ text }) => text, String);

  const NOT_PUBLIC = "is not on the public internet";
  for (const [url, outcome] of Object.entries({
    "http://listed.errand.test": "a page",
    "http://private.errand.test": NOT_PUBLIC,
    "https://private.errand.test.": NOT_PUBLIC,
    "http://mixed.errand.test": NOT_PUBLIC,
    "http://direct.errand.test": NOT_PUBLIC,
    "https://wiki": NOT_PUBLIC,
    "https://wiki.errand.internal.": NOT_PUBLIC,
    [origin]: NOT_PUBLIC,
    [`http://${proxy.host}`]: NOT_PUBLIC,
    "http://unknown.errand.test": "Only the proxy can look up",
    "https://unknown.errand.test": "did not connect to unknown.errand.test:443",
  })) {
    expect([await read(url), await read(`http://public.errand.test/?to=${url}`)], url).toEqual(
      Array(2).fill(expect.stringContaining(outcome)),
    );
  }
  expect(proxy.seen.filter((line) => !/^GET http:\/\/(public|listed)\./.test(line))).toEqual([]);
  expect(new Set(proxy.refused)).toEqual(new Set(["CONNECT unknown.errand.test:443"]));
});
