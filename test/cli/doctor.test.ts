import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
// Loaded ahead, so that on a busy machine the SDKs do not use up a check's time.
import "../../src/adapters/discord/check.js";
import "../../src/adapters/slack/check.js";
import "../../src/tools/mcp/index.js";
import { openBackend } from "../../src/app/open-backend.js";
import { probeSize } from "../../src/cli/doctor/context.js";
import { type DoctorOptions, doctor } from "../../src/cli/doctor/index.js";
import { createLog } from "../../src/config/log.js";
import { BILLING_MCP, folderWith, refundKeys } from "../config/support.js";
import { startDiscord } from "../support/discord/index.js";
import { type Answer, type Asked, startOpenAI } from "../support/openai/index.js";
import { redisServerPath, startRedis } from "../support/redis.js";
import { startSlack } from "../support/slack/index.js";

const MCP_SERVER = fileURLToPath(new URL("../tools/mcp/modern-server.js", import.meta.url));
const REFUND = `
  refund:
    description: Refund an order.
    parameters: {amount: {type: number}}
    command: [echo, "{amount}"]
    effect: write`;

async function running<Server extends { close(): Promise<unknown> }>(starting: Promise<Server>) {
  const server = await starting;
  onTestFinished(async () => void (await server.close()));
  return server;
}

async function print(folder: string, env: object, options: DoctorOptions = {}) {
  const [stdout, stderr] = [new PassThrough({ highWaterMark: 1e6 }), new PassThrough()];
  const isHealthy = await doctor(folder, options, { stdout, stderr, env: { ...env } });
  return { isHealthy, text: String(stdout.read()), notes: String(stderr.read() ?? "") };
}

/** What doctor finds in a folder with these files. */
async function examine(
  env: object,
  files: Record<string, string | Buffer> = {},
  options: DoctorOptions = {},
) {
  const folder = folderWith(files);
  if (".env" in files) chmodSync(join(folder, ".env"), 0o600);
  const printed = await print(folder, env, { ...options, json: true });
  const found = printed.text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const messages = (status: string, check?: string): string[] =>
    found
      .filter((each) => each.status === status && (!check || each.check === check))
      .map(({ message }) => message);
  expect(printed.isHealthy).toBe(messages("failure").length === 0);
  return { ...printed, found, messages, failures: messages("failure") };
}

const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));
const codesIn = (text: string) => text.match(/\d{6}/g)?.join(" ") ?? "none";
const promptOf = (asked: Asked) => asked.messages[0]?.text ?? "";

/** Calls the tool and repeats the codes, unless told to do otherwise. */
async function startModel(
  changes: { call?: Answer; probe?(prompt: string): Answer; contextTokens?: number } = {},
) {
  const model = await running(startOpenAI({ contextTokens: changes.contextTokens }));
  model.respond = (asked) => {
    if (asked.tools.length === 0) return (changes.probe ?? codesIn)(promptOf(asked));
    if (asked.messages.length > 1) return "It has shipped.";
    return changes.call ?? { calls: [{ name: "order_status", args: { order: codesIn(promptOf(asked)) } }] };
  };
  return model;
}

test("passes a sound set-up beside a running bot, and disturbs nothing", async () => {
  const [slack, discord, model] = await Promise.all([
    running(startSlack()),
    running(startDiscord()),
    startModel(),
  ]);
  const person = discord.addPerson("Ann");
  const approvers = [
    slack.addPerson("Bo"),
    slack.setGroup("leads", ["U1"]),
    person,
    discord.setGroup("Leads", []),
  ];
  const channels = [slack.addChannel("approvals"), discord.addChannel("approvals")];
  const folder = folderWith({
    "errand.yaml": `tools:${REFUND}\n    approval: {approvers: [${approvers}], channel: [${channels}]}`,
    "knowledge/refunds.md": "# Refunds\nWithin 30 days.",
  });
  await running(openBackend({ folder, redisUrl: undefined, user: "bot", log: createLog({ secrets: [] }) }));
  const files = readdirSync(folder, { recursive: true });

  const env = { ...slack.env, ...discord.env, ...model.env, OPENAI_EMBEDDING_MODEL: "small" };
  const { isHealthy, text, notes } = await print(folder, env);

  expect(text).toContain("Found no failures and 1 warning.");
  expect(text).toMatch(/ {2}ok {4}The model read a prompt of about 123,190 tokens/);
  expect(text).toContain("small gives vectors");
  expect(isHealthy).toBe(true);
  expect(notes).toContain("up to 128,000 tokens, which a paid server bills");
  expect([slack.connections(), discord.calls("CONNECT"), slack.calls("chat.postMessage")]).toEqual([0, 0, 0]);
  expect([...slack.violations, ...discord.violations, ...model.violations]).toEqual([]);
  expect(readdirSync(folder, { recursive: true })).toEqual(files);
});

test("explains the guard, and names the reads that may reach outsiders unasked", async () => {
  const read = (name: string, more = "", headers = "{}") => `
  ${name}:
    description: Look it up.
    parameters: {q: {}}
    http: {url: "http://127.0.0.1:1/find?q={q}", headers: ${headers}}
    ${more}`;
  const tools = [
    read("open"),
    read("marked", "sends: true"),
    read("own", "trusted: true", `{Authorization: "\${WIKI_TOKEN}"}`),
  ];
  const found = (guard: boolean) =>
    examine({ WIKI_TOKEN: "wiki-token" }, { "errand.yaml": `guard: ${guard}\ntools:${tools.join("")}` });
  const [on, off] = [await found(true), await found(false)];
  expect(on.messages("info", "tools").join()).toMatch(
    /guard is on.*outside text\): own\n.*outsiders\): marked/s,
  );
  expect(on.messages("warning", "tools")).toEqual(
    matching(/approve their own/, /run unasked: open\. Set sends/),
  );
  expect(off.messages("info", "tools").join()).toContain("The guard is off");
  expect(off.messages("warning", "tools")).toEqual(matching(/approve their own/));
});

describe("configuration", () => {
  test("reports every file's fault, and still checks what does not depend on them", async () => {
    const [slack, discord, model] = await Promise.all([
      running(startSlack()),
      running(startDiscord()),
      startModel(),
    ]);
    const { failures, messages } = await examine(
      { SLACK_API_URL: slack.env.SLACK_API_URL, ...discord.env, ...model.env },
      {
        ".env": "SLACK_BOT_TOKEN=xapp-stand-in\nSLACK_APP_TOKEN=xoxb-stand-in",
        "errand.yaml": "admins: [ann]",
        "mcp.json": "{,",
        "tools/broken.js": `throw new Error("refused ${discord.env.DISCORD_TOKEN}")`,
      },
    );
    expect(failures).toEqual(
      matching(/swapped/, /errand.yaml:1: admins/, /mcp.json:1/, /broken.js.*refused \[secret\]/),
    );
    expect(messages("ok", "discord")).toHaveLength(3);
    expect(messages("ok", "model")).toEqual(matching(/called a tool/));
    expect(slack.calls()).toBe(0);
  });

  test("uses no token whose neighbouring variables have a fault", async () => {
    const discord = await running(startDiscord());
    const { failures, messages } = await examine({
      ...discord.env,
      DISCORD_API_URL: `${discord.env.DISCORD_API_URL}/v10`,
    });
    expect(failures).toEqual(matching(/ends in an API version/));
    expect(messages("info", "discord")).toEqual(["Not checked until .env is put right."]);
  });

  test("only warns of an empty folder, and of a .env that all may read", async () => {
    const folder = folderWith({ ".env": "" });
    chmodSync(join(folder, ".env"), 0o644);
    const { isHealthy, text } = await print(folder, {});
    expect(text).toMatch(/No chat platform.*chmod 600.*No model is set/s);
    expect(isHealthy).toBe(true);
  });

  test("takes the console for a platform, and fails if it has no token", async () => {
    const { failures, messages } = await examine({}, { "errand.yaml": "http: {console: true}" });
    expect([failures, messages("warning", "config")]).toEqual([matching(/needs ERRAND_API_TOKEN/), []]);
  });

  test("refuses a time limit with no unit", async () => {
    await expect(print(folderWith(), {}, { timeout: "30" })).rejects.toThrow("--timeout must be a duration");
  });
});

describe("Slack", () => {
  test("names both revoked tokens", async () => {
    const slack = await running(startSlack());
    slack.api.refusals.set("auth.test", "token_revoked");
    const { failures } = await examine({ ...slack.env, SLACK_APP_TOKEN: "xapp-revoked" });
    expect(failures).toEqual(
      matching(/SLACK_BOT_TOKEN \(token_revoked\). Copy/, /SLACK_APP_TOKEN \(invalid_auth\)/),
    );
  });

  test("fails for a missing scope, unless it is the optional one", async () => {
    const slack = await running(startSlack());
    slack.scopes.delete("assistant:write");
    expect((await examine(slack.env)).messages("warning", "slack")).toEqual(matching(/Stop button/));
    slack.scopes.delete("im:history");
    expect((await examine(slack.env)).failures).toEqual(
      matching(/Add assistant:write, im:history .* reinstall/),
    );
  });

  test.each([
    ["A0ERRAND0", []],
    ["A0ANOTHER", [/A0ANOTHER .* A0ERRAND0.* from one app/]],
  ])("compares the bot token's app with that of an app token of %s", async (app, expected) => {
    const slack = await running(startSlack());
    slack.api.appToken = `xapp-1-${app}-123-abc`;
    const { failures } = await examine({ ...slack.env, SLACK_APP_TOKEN: slack.api.appToken });
    expect(failures).toEqual(matching(...expected));
  });

  test("warns of approvers and channels that cannot serve", async () => {
    const slack = await running(startSlack());
    const [left, archived, gone] = [
      slack.addChannel("left"),
      slack.addChannel("old"),
      slack.addPerson("Gone"),
    ];
    slack.changeChannel(left, { is_member: false });
    slack.changeChannel(archived, { is_archived: true });
    slack.changePerson(gone, { deleted: true });
    const yaml = `tools:${REFUND}
    approval:
      - {when: {amount: 1}, channel: C0MISSING, approvers: [U0MISSING, S0MISSING, ${slack.setGroup("none", [])}, ${gone}]}
      - {when: {amount: 2}, channel: ${left}}
      - {when: {amount: 3}, channel: ${archived}}`;
    expect((await examine(slack.env, { "errand.yaml": yaml })).messages("warning", "slack")).toEqual(
      matching(
        /U0MISSING is nobody/,
        /S0MISSING is no user group/,
        /no members/,
        /deactivated/,
        /C0MISSING does not exist/,
        /#left.*\/invite/,
        /#old.*archived/,
      ),
    );
  });
});

describe("Discord", () => {
  test("names a revoked token", async () => {
    const { env } = await running(startDiscord());
    const { failures } = await examine({ ...env, DISCORD_TOKEN: "reset.since.then" });
    expect(failures).toEqual(matching(/does not accept DISCORD_TOKEN. Reset/));
  });

  test("warns without Message Content, and fails if a listen rule needs it", async () => {
    const { env } = await running(startDiscord({ messageContent: false }));
    expect((await examine(env)).messages("warning", "discord")).toEqual(matching(/intent is off/));
    const { failures } = await examine(env, {
      "errand.yaml": "channels: {alerts: {listen: {app: Grafana}}}",
    });
    expect(failures).toEqual(matching(/no listen rule will ever match. Switch it on/));
  });

  test("fails if clicks go elsewhere, or the bot is in no server", async () => {
    const discord = await running(startDiscord());
    discord.changeApplication({ interactions_endpoint_url: "https://example.com/clicks" });
    discord.leaveServer(discord.botId);
    expect((await examine(discord.env)).failures).toEqual(
      matching(/Interactions Endpoint URL/, RegExp(`no server.*client_id=${discord.botId}`)),
    );
  });

  test.each([
    ["", 1],
    ["access: {allow: {channels: [general]}}", 1],
    ["access: {allow: {servers: [123456789012345678]}}", 0],
    ["access: {allow: {people: [123456789012345678]}}", 0],
  ])("a public bot with the settings '%s' gets %i warnings", async (yaml, count) => {
    const discord = await running(startDiscord());
    discord.changeApplication({ bot_public: true });
    const { messages } = await examine(discord.env, { "errand.yaml": yaml });
    expect(messages("warning", "discord")).toEqual(
      matching(...Array(count).fill(/public and has no allow-list/)),
    );
  });

  test("warns of missing permissions, and of approvers and channels that cannot serve", async () => {
    const discord = await running(startDiscord());
    const closed = discord.addChannel("closed");
    discord.setOverwrites(closed, { [discord.botId]: { deny: ["send"] } });
    discord.setBotPermissions(["view", "send", "readHistory", "createThreads", "sendInThreads"]);
    const yaml = `tools:${REFUND}
    approval:
      - {when: {amount: 1}, channel: 123456789012345679, approvers: 123456789012345677}
      - {channel: ${closed}}`;
    expect((await examine(discord.env, { "errand.yaml": yaml })).messages("warning", "discord")).toEqual(
      matching(
        /lack AttachFiles\./,
        /123456789012345677 is no role/,
        /123456789012345679 does not exist/,
        /is closed/,
      ),
    );
  });

  test("gives up on a server that does not answer", async () => {
    const discord = await running(startDiscord());
    discord.intercept = () => new Promise(() => {});
    const { messages } = await examine(discord.env, {}, { timeout: "100ms" });
    expect(messages("failure", "discord")).toEqual(matching(/No result in 0.1 s.*--timeout/));
  });
});

test("says of each server that cannot be reached which variable to check", async () => {
  const servers = await Promise.all([startSlack(), startDiscord(), startOpenAI()]);
  await Promise.all(servers.map((server) => server.close()));
  const { failures } = await examine(Object.assign({}, ...servers.map(({ env }) => env)));
  expect(failures).toEqual(matching(/SLACK_API_URL/, /SLACK_API_URL/, /DISCORD_API_URL/, /OPENAI_BASE_URL/));
});

describe("the model", () => {
  const refusal = (status: number, message: string) => ({ status, error: { message } });
  const small = { "errand.yaml": "model: {contextTokens: 8192}" };

  test.each<[string, Answer, RegExp]>([
    ["writes its call as text", '{"name": "order_status"}', /without calling the tool.*--jinja/],
    ["garbles the arguments", { calls: [{ name: "order_status", args: "{order" }] }, /wrong arguments/],
    ["has no tools", refusal(400, "llama does not support tools"), /Choose a model that can call tools/],
    ["is unknown", refusal(404, "model 'x' not found"), /Set OPENAI_MODEL to a model/],
    ["has no credit", refusal(429, "insufficient_quota"), /billing/],
    ["refuses the key", refusal(401, "Incorrect API key: sk-very-secret"), /Set OPENAI_API_KEY/],
  ])("fails if it %s", async (_, call, expected) => {
    const model = await startModel({ call });
    const env = { ...model.env, OPENAI_API_KEY: "sk-very-secret" };
    const { failures, text } = await examine(env, {}, { contextProbe: "skip" });
    expect(failures).toEqual(matching(expected));
    expect(text).not.toContain("very-secret");
    expect(model.requests).toHaveLength(1);
  });

  test("tries each named model with its own settings, also with no default model", async () => {
    const [big, little] = await Promise.all([startModel(), startModel({ contextTokens: 4096 })]);
    const yaml = `models:
      big: {name: b, baseUrl: "${big.url}", api: responses, contextTokens: 8192, reasoning: high}
      little: {name: l, baseUrl: "${little.url}", contextTokens: 6000, maxOutputTokens: 500}`;
    const { failures, messages } = await examine({}, { "errand.yaml": yaml });
    expect(messages("warning", "model")).toEqual(matching(/No default model/));
    expect(messages("ok", "model")).toEqual(
      matching(/^big: b called/, /^big: .*end to end/, /^little: l called/),
    );
    expect(failures).toEqual(
      matching(/models.little.contextTokens is 6,000.*lower models.little.contextTokens/),
    );
    expect(big.requests.map(({ body }) => body.reasoning)).toEqual(Array(3).fill({ effort: "high" }));
    expect(little.requests[0]?.body).toMatchObject({ max_tokens: 500, reasoning_effort: "low" });
  });

  test.each<[Answer, RegExp]>([
    [refusal(401, "Incorrect API key: very-secret"), /Set models.spare.apiKey/],
    [refusal(404, "model 'x' not found"), /Set models.spare.name/],
    [refusal(404, "Not Found"), /Check models.spare.baseUrl .* and models.spare.api\./],
    [
      { reasoning: "Hm", end: "length" },
      /Raise models.spare.maxOutputTokens or lower models.spare.reasoning/,
    ],
  ])("names a named model's own setting after %j", async (call, expected) => {
    const [main, spare] = await Promise.all([startModel(), startModel({ call })]);
    const yaml = `models: {spare: {name: x, baseUrl: "${spare.url}", apiKey: "\${SPARE}", maxOutputTokens: 50}}`;
    const env = { ...main.env, SPARE: "very-secret" };
    const { failures, text } = await examine(env, { "errand.yaml": yaml }, { contextProbe: "skip" });
    expect(failures).toEqual(matching(expected));
    expect(text).not.toMatch(/very-secret|OPENAI_/);
  });

  test("still tries the default model when a named one lacks its key", async () => {
    const model = await startModel();
    const yaml = `models: {spare: {name: x, baseUrl: "${model.url}", apiKey: "\${SPARE}"}}`;
    const { messages } = await examine(model.env, { "errand.yaml": yaml }, { contextProbe: "skip" });
    expect(messages("failure", "config")).toEqual(matching(/models.spare needs SPARE/));
    expect(messages("ok", "model")).toEqual(matching(/^stand-in called a tool/));
  });

  test("fails for an unknown embedding model", async () => {
    const model = await startModel();
    model.embed = () => refusal(404, "model 'small' not found");
    const { failures } = await examine({ ...model.env, OPENAI_EMBEDDING_MODEL: "small" }, small);
    expect(failures).toEqual(matching(/Set OPENAI_EMBEDDING_MODEL to/));
  });

  test("sends a separate embedding server only its own key, and names its variables", async () => {
    const keys: (string | undefined)[] = [];
    const server = createServer((request, response) => {
      keys.push(request.headers.authorization);
      response.writeHead(401, { connection: "close" }).end();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    const env = {
      ...(await startModel()).env,
      OPENAI_API_KEY: "chat-key",
      OPENAI_EMBEDDING_MODEL: "small",
      OPENAI_EMBEDDING_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    };
    expect((await examine(env, small)).failures).toEqual(matching(/Set OPENAI_EMBEDDING_API_KEY to/));
    await examine({ ...env, OPENAI_EMBEDDING_API_KEY: "own-key" }, small);
    expect(keys).toEqual([undefined, "Bearer own-key"]);
    await once(server.close(), "close");
    expect((await examine(env, small)).failures).toEqual(matching(/network and OPENAI_EMBEDDING_BASE_URL/));
  });

  test.each([
    [8192, "chat", []],
    [8192, "responses", []],
    [4096, "chat", [/contextTokens is 8,192, but the server refused.*4096.*lower model.contextTokens/]],
  ])("8192 tokens on a server of %i, by %s", async (contextTokens, api, expected) => {
    const model = await startModel({ contextTokens });
    expect((await examine({ ...model.env, OPENAI_API: api }, small)).failures).toEqual(matching(...expected));
  });

  test.each<[string, (prompt: string) => string]>([
    ["start", (prompt) => prompt.slice(-16_000)],
    ["middle", (prompt) => prompt.slice(0, 8000) + prompt.slice(-8000)],
    ["end", (prompt) => prompt.slice(0, 16_000)],
  ])("notices a server that cuts the prompt's %s in silence", async (_, cut) => {
    const counting = await startModel({ probe: (prompt) => ({ text: codesIn(cut(prompt)), tokens: 4020 }) });
    expect((await examine(counting.env, small)).failures).toEqual(
      matching(/without saying so.*4,020 tokens/),
    );

    const chunk = (content: string) => ({ choices: [{ delta: { content }, finish_reason: "stop" }] });
    const mute = await startModel({
      probe: (prompt) => ({ chunks: [chunk(codesIn(cut(prompt))), "data: [DONE]\n\n"] }),
    });
    expect((await examine(mute.env, small)).failures).toEqual(matching(/without saying so.* of the 5 codes/));
  });

  test("does not blame the server for a model that forgets", async () => {
    const model = await startModel({ probe: () => "I see no codes." });
    const { failures, messages } = await examine(model.env, small);
    expect([failures, messages("warning", "model")]).toEqual([[], matching(/poor at long texts/)]);
  });

  test.each([
    [undefined, "auto", 16_000],
    ["https://api.openai.com/v1", "auto", 16_000],
    ["https://openrouter.ai/api/v1", "auto", 16_000],
    [undefined, "full", 128_000],
    ["http://localhost:11434/v1", "auto", 128_000],
    ["http://[::1]:8080/v1", "auto", 128_000],
    ["http://192.168.1.9:8000/v1", "auto", 128_000],
  ] as const)("sizes the probe for %s in mode %s", (baseUrl, mode, size) => {
    expect(probeSize(128_000, baseUrl, mode)).toBe(size);
  });
});

describe("storage", () => {
  test.each([
    [{ data: "a file" }, /cannot keep its state/],
    [{ "data/errand.db": "not a database, but long enough to have a header" }, /Cannot open .* backup/],
  ])("fails for %j", async (files, expected) => {
    expect((await examine({}, files)).failures).toEqual(matching(expected));
  });

  test.skipIf(!redisServerPath).each([
    [{}, [], []],
    [{ appendonly: "no", save: "60 1" }, [], [/no append-only file/]],
    [{ appendonly: "no", "maxmemory-policy": "allkeys-lru" }, [/keeps nothing on disk/, /noeviction/], []],
    [{ requirepass: "other" }, [/Add the password to REDIS_URL/], []],
  ])("Redis with %j", async (config, failures, warnings) => {
    const redis = await running(startRedis({ config }));
    const { messages } = await examine({ REDIS_URL: redis.url });
    expect(messages("failure")).toEqual(matching(...failures));
    expect(messages("warning", "storage")).toEqual(matching(...warnings));
  });

  test.skipIf(!redisServerPath)("fails for a replica, and for a Redis that is down", async () => {
    const primary = await running(startRedis());
    await primary.kill();
    const replica = await running(
      startRedis({ config: { replicaof: ["127.0.0.1", new URL(primary.url).port] } }),
    );
    expect((await examine({ REDIS_URL: replica.url })).failures).toEqual(matching(/is a replica/));
    expect((await examine({ REDIS_URL: primary.url })).failures).toEqual(
      matching(/Check that Redis is running/),
    );
  });
});

describe("tools", () => {
  test("lists each one's effect and approvers, and warns of loose policies", async () => {
    const yaml = `tools:${REFUND}
    approval:
      - {when: {amount: {lte: 5}}, approval: never}
      - {when: {amount: {gt: 100}}, approvers: [U012AB3CD, 123456789012345679], quorum: 2, allowSelf: false}
  post_message: {approval: {allowSelf: false}}
  calculate: {enabled: false}
  biling__refund: {approval: always}`;
    const { found, messages } = await examine({}, { "errand.yaml": yaml });
    const lines = messages("info", "tools").map((line) => line.replace(/ +/g, " "));
    expect(lines).toContain(
      "refund write no approval if amount is at most 5; approved by 2 of U012AB3CD, 123456789012345679 " +
        "(not the requester) if amount is over 100; otherwise approved by the requester",
    );
    expect(lines).toContain("post_message write approved by anyone else");
    expect(lines).toContain("search_knowledge read no approval");
    expect(found.map(({ tool }) => tool?.name)).not.toContain("calculate");
    const warnings = messages("warning", "tools");
    expect(warnings).toEqual(
      matching(/their own call to refund, /, /no approval: refund\./, /biling__refund matches no/),
    );
    expect(warnings[0]).not.toMatch(/post_message|save_document/);
  });

  test("warns of a quorum that the API's token can make up, and not of a rule that cannot be reached", async () => {
    const yaml = `http: {api: true}
tools:${REFUND}
    approval: {quorum: 2, allowSelf: false}
  schedule: {approval: {approvers: [U012AB3CD], allowSelf: false}}`;
    const warnings = (await examine({ ERRAND_API_TOKEN: "t".repeat(24) }, { "errand.yaml": yaml })).messages(
      "warning",
      "tools",
    );
    expect(warnings).toContainEqual(expect.stringMatching(/ERRAND_API_TOKEN can approve refund/));
    expect(warnings.join()).not.toMatch(/\bschedule\b/);
  });

  test("explains a tool's card, totals and grants, in text and as JSON", async () => {
    const files = { "mcp.json": BILLING_MCP, "errand.yaml": `tools:\n  billing__refund:${refundKeys()}` };
    const [{ found, messages }, { text }] = await Promise.all([
      examine({}, files),
      print(folderWith(files), {}),
    ]);
    const { explained } = found.find(({ tool }) => tool?.name === "billing__refund").tool;
    expect(explained).toEqual({
      title: 'The card is headed "Refund {amount} EUR of order {order}".',
      preview: expect.stringContaining('shows the result of billing__order id="{order}"'),
      subject: "Only one call for the same order can wait or run.",
      totals: expect.stringContaining("the sum of amount for the same order within 24 hours is over 100"),
      grants: expect.stringMatching(/can allow calls that no other rule decides for 1 hour/),
      undo: expect.stringContaining('offers billing__cancel_refund id="{result.id}"'),
    });
    for (const sentence of Object.values(explained)) expect(text).toContain(sentence);
    expect(messages("warning", "tools")).toEqual(matching(/their own call/));
  });

  test("warns of safeguards that miss an MCP tool, a pattern's tools or a channel", async () => {
    const yaml = `channels: {support: {tools: [billing__refund]}}
tools:
  "billing__*": {subject: order}
  billing__refund:
    title: Refund {sum}
    preview: {tool: billing__order}
    undo: {tool: billing__cancel, args: {id: 1}}
    approval:
      - {when: {amount: {lt: 100}}, approval: never}
      - {whenTotal: {of: sum, within: 1h, gt: 100}, allowSelf: false}
  ping: {description: Ping., command: "echo {call.ID}"}`;
    const { messages } = await examine({}, { "mcp.json": BILLING_MCP, "errand.yaml": yaml });
    expect(messages("warning", "tools").slice(2)).toEqual(
      matching(
        /billing__refund\.approval: "whenTotal" adds up sum, but there is no sum/,
        /match rule 1 run unasked however high the total of rule 2/,
        /^For billing__cancel_refund, tools\.billing__\*\.subject names order/,
        /billing__refund\.title uses \{sum\}/,
        /billing__refund\.preview gives billing__order no id/,
        /billing__refund\.undo names billing__cancel, but there is no such tool/,
        /channels\.support\.tools has billing__refund but not billing__order/,
        /channels\.support\.tools has billing__refund but not billing__cancel/,
        /:11: tools\.ping\.command sends \{call\.ID\} as that very text/,
      ),
    );
  });

  test("fails for settings of a tool that does not exist", async () => {
    const { failures } = await examine({}, { "errand.yaml": "tools: {refnud: {approval: always}}" });
    expect(failures).toEqual(matching(/tools.refnud: there is no such tool/));
  });

  test("gives up on a tool file that never loads", async () => {
    const { messages } = await examine(
      {},
      { "tools/slow.js": "await new Promise(() => {})" },
      { timeout: "100ms" },
    );
    expect(messages("failure", "tools")).toContainEqual(
      expect.stringMatching(/No result.*a file in tools\//),
    );
  });

  test("names an MCP server that stays silent, and one that wants a sign-in", async () => {
    const server = createServer((request, response) => {
      if (request.url !== "/silent") {
        response.writeHead(request.url === "/locked" ? 401 : 404, { "www-authenticate": "Bearer" }).end();
      }
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const failuresOf = async (name: string, options?: DoctorOptions) => {
      const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`;
      return (
        await examine({}, { "mcp.json": JSON.stringify({ mcpServers: { [name]: { url } } }) }, options)
      ).messages("failure", "mcp");
    };
    expect(await failuresOf("locked")).toEqual(matching(/^locked: .*errand mcp login locked/));
    expect(await failuresOf("silent", { timeout: "300ms" })).toHaveLength(1);
  });

  test("tries each MCP server, and lists the tools of those that answer", async () => {
    const mcpServers = {
      gone: { command: "no-such-program" },
      modern: { command: process.execPath, args: [MCP_SERVER] },
    };
    const { failures, messages, found } = await examine({}, { "mcp.json": JSON.stringify({ mcpServers }) });
    expect(failures).toEqual(matching(/^gone: /));
    expect(messages("ok", "mcp")).toEqual(["modern offers 1 tool."]);
    expect(found.map(({ tool }) => tool)).toContainEqual(
      expect.objectContaining({ name: "modern__where", effect: "write" }),
    );
  });
});

test("names the skills and documents that are left out, and a restricted folder that is not there", async () => {
  const { failures, messages } = await examine(
    {},
    {
      "errand.yaml": "knowledge: {folders: {hr: {channels: [people]}, payrol: {channels: [people]}}}",
      "skills/release/notes.md": "Tag it.",
      "knowledge/HR/leave.md": "# Leave\nTwenty days.",
      "knowledge/backup.bin": Buffer.alloc(64),
    },
  );
  expect(failures).toEqual(matching(/release is left out. It has no SKILL.md/, /^backup.bin /));
  expect(messages("warning", "documents")).toEqual(matching(/knowledge.folders.payrol matches no folder/));
  expect(messages("ok", "documents")).toEqual(["Readable files in knowledge/: 1 of 2."]);
});

test("fails for a Redis that is too old", async () => {
  // Answers just what the probe asks, in the manner of Redis 5.
  const info = "redis_version:5.0.7\r\nrole:master\r\n";
  const server = createTcpServer((socket) =>
    socket
      .on("error", () => {})
      .on("data", (data) => {
        for (const [, command] of String(data).matchAll(/\*\d+\r\n\$\d+\r\n(\w+)/g)) {
          socket.write(
            /info/i.test(command ?? "")
              ? `$${info.length}\r\n${info}\r\n`
              : `-ERR unknown command '${command}'\r\n`,
          );
        }
      }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { failures } = await examine({
    REDIS_URL: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
  });
  expect(failures).toEqual(matching(/version 5\.0\.7\. Upgrade to 6\.2/));
});

test("warns of a rule that tests what a tool's arguments can never be", async () => {
  const { messages } = await examine(
    {},
    {
      "tools/deploy.ts": `import { defineTool, z } from "errand";
        export default defineTool({ name: "deploy", description: "Deploy.", effect: "write", execute() {},
          schema: z.object({ env: z.enum(["production", "test"]), hosts: z.array(z.string()),
            owner: z.object({ team: z.string() }), labels: z.record(z.string(), z.string()) }) });`,
      "errand.yaml": `tools:
        "dep*":
          approval:
            - when: {enviroment: test}
            - when: {env: [test, Production]}
            - when: {owner.taem: ops}
            - when: {hosts: db1}
            - when: {env: production, owner.team: ops, labels.any: x}`,
    },
  );
  expect(messages("warning", "tools").filter((message) => message.includes("that rule"))).toEqual(
    matching(
      /no enviroment among the arguments \(env, hosts, owner, labels\)/,
      /"Production" is none of its values \(production, test\)/,
      /no taem among/,
      /hosts, but that is an array/,
    ),
  );
});
