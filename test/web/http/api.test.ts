import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { describe, expect, it } from "vitest";
import { channelSettings } from "../../../src/agent/access/channels.js";
import { refusePlace } from "../../../src/agent/access/rules.js";
import { findWaitingCards } from "../../../src/agent/approvals/waiting-cards.js";
import { controlId } from "../../../src/agent/ids.js";
import { Agent } from "../../../src/agent/runtime/agent.js";
import { parseSettings } from "../../../src/config/settings.js";
import { closedFolders } from "../../../src/knowledge/visibility.js";
import type { Backend } from "../../../src/ports/store.js";
import { createToolbox } from "../../../src/tools/toolbox.js";
import { createWebAdapter } from "../../../src/web/adapter.js";
import { answerErrors } from "../../../src/web/http/errors.js";
import { type Exposure, requireKnownCaller, requireScraper } from "../../../src/web/http/guards.js";
import { addressOf, personNamed, placeOf } from "../../../src/web/places.js";
import { allText, call, STORES, stage, until } from "../../support/scene.js";
import { gate, refundTool } from "../../support/tools.js";
import { slowServer } from "../slow-server.js";
import { CONSOLE, type Item, stageWeb, TOKEN, WEB_ENV } from "./support.js";

const REFUND = call("refund", { order: 4521, amount: 30 });
const policy = (approval: string) => `${CONSOLE}tools: {refund: {approval: ${approval}}}`;
const types = (entries: Item[]) => entries.map(({ type }) => type);
const quiet = () => {};
const log = { debug: quiet, info: quiet, warn: quiet, error: quiet };

describe("the agent API", () => {
  it("carries a request through a question and two approvals, once, and shows it to the operator", async () => {
    const refund = refundTool();
    const scene = await stageWeb({ tools: [refund], yaml: policy("{quorum: 2, allowSelf: false}") });
    const question = call("ask_user", { question: "Which order?", options: ["4520", "4521"] });
    scene.script({ ...question, tokens: 100 }, { ...REFUND, tokens: 20 }, { text: "Refunded.", tokens: 3 });
    const chat = scene.conversation("Ticket-1", "support");

    const asked = await chat.say("Alice", "Refund my teapot", "k1");
    expect(asked.outcome).toMatchObject({ type: "question", turn: asked.request, open: true });
    expect(asked.outcome.actions).toMatchObject([{ id: "o0" }, { id: "o1", label: "4521" }, { id: "other" }]);
    expect((await chat.answer("alice", asked.outcome, "deny")).error.message).toContain("o0, o1, other");

    const { outcome: card } = await chat.answer("web:alice", asked.outcome, "o1");
    expect(card).toMatchObject({ type: "approval", tool: "refund", arguments: { amount: 30 }, votes: [] });
    expect((await chat.answer("alice", card, "approve")).outcome).toMatchObject({
      type: "failed",
      code: "not_an_approver",
      retryable: false,
    });
    expect((await chat.say("bob", "approve")).outcome).toMatchObject({ open: true, votes: ["web:bob"] });
    expect((await chat.answer("BOB", card, "approve")).outcome.code).toBe("already_counted");

    const place = {
      platform: "web",
      label: "#support",
      web: { conversation: "ticket-1", channel: "support" },
    };
    expect((await scene.ask("/api/operator/approvals")).body).toMatchObject({
      approvals: [{ interaction: card.interaction, requester: "web:alice", quorum: 2, place }],
      total: 1,
    });
    expect((await scene.ask("/metrics")).text).toContain("errand_approvals_waiting 1\n");

    await scene.restart();
    const { ask, conversation } = scene.client();
    const resumed = conversation("ticket-1", "support");
    expect((await resumed.read()).waiting).toMatchObject([{ interaction: card.interaction }]);
    const done = await resumed.answer("carol", card, "approve", "k2");
    expect(done.outcome).toMatchObject({ type: "completed", turn: asked.request, text: "Refunded." });
    expect(await resumed.answer("carol", card, "approve", "k2")).toEqual(done);
    expect(await resumed.say("alice", "Refund my teapot", "k1")).toEqual(asked);
    expect((await resumed.answer("dave", card, "approve")).outcome.code).toBe("interaction_closed");
    expect(refund.runs).toHaveLength(1);

    const { id, waiting } = await resumed.read();
    expect(waiting).toEqual([]);
    expect((await ask("/api/operator/conversations")).body.conversations).toMatchObject([
      { id, place, state: "completed", person: { id: "web:alice", name: "Alice" } },
    ]);
    const timeline = await ask(`/api/operator/conversations/${id}/timeline`);
    const { events } = timeline.body;
    expect(events.filter(({ type }) => type === "model").map(({ tokens }) => tokens)).toEqual([100, 20, 3]);
    expect(events).toContainEqual(
      expect.objectContaining({ tool: "refund", outcome: "ok", ms: expect.any(Number) }),
    );
    expect(timeline.text).not.toMatch(/teapot|Refunded|Which order/);
    expect((await ask("/api/operator/usage?days=2")).body).toMatchObject({
      channels: [{ platform: "web", label: "#support", total: 123 }],
    });
    expect((await ask("/api/operator/audit?tool=ref*")).body).toMatchObject({
      records: [{ outcome: "ok", approvers: [{ id: "web:bob" }, { id: "web:carol" }] }],
    });
    expect((await ask("/metrics")).text.split("\n")).toEqual(
      expect.arrayContaining([
        'errand_turns_total{state="completed",code="answered"} 1',
        'errand_tool_calls_total{tool="refund",outcome="ok"} 1',
        'errand_queue_wait_seconds_count{queue="model"} 1',
        "errand_first_token_seconds_count 1",
        "errand_tokens_total 3",
        "errand_approvals_waiting 0",
      ]),
    );
    expect(JSON.stringify(scene.logs)).not.toContain(TOKEN);
  });

  it("says why a request failed and whether a retry can help", async () => {
    const refund = refundTool();
    const scene = await stageWeb({
      tools: [refund],
      yaml: `${policy("never")}\nbudgets: {messagesPerMinute: 3}\naccess: {allow: {servers: T012AB3CD}, block: {people: web:Eve}}`,
    });
    const limited = { status: 429, error: { message: "Slow down" }, headers: { "retry-after": "600" } };
    scene.script(limited, REFUND, limited, { status: 401, error: { message: "Bad key" } });
    const chat = scene.conversation("failures");
    const failure = async (person = "alice") => {
      const { type, code, retryable, message } = (await chat.say(person, "Go")).outcome;
      expect([type, message]).toEqual(["failed", expect.stringMatching(/\w/)]);
      return [code, retryable];
    };
    expect(await failure()).toEqual(["rate_limited", true]);
    expect(await failure()).toEqual(["rate_limited", false]);
    expect(refund.runs).toHaveLength(1);
    expect(await failure()).toEqual(["unauthorized", false]);
    expect(await failure()).toEqual(["too_many_messages", true]);
    expect(await failure("eve")).toEqual(["no_access", false]);
  });

  it("previews a slow answer, cancels it, and gives messages sent meanwhile their own outcome", async () => {
    const scene = await stageWeb();
    const chat = scene.conversation("slow");
    const { events, ended } = await chat.follow();
    const first = gate<string>();
    scene.script({ text: "Let me see", end: "stall" }, () => first.opened, "Second and third.");
    expect(await chat.send("alice", "Think hard")).toMatchObject({ status: 202 });
    await until(() => expect(events.at(-1)).toMatchObject({ type: "preview", markdown: "Let me see" }));
    expect((await chat.cancel("bob")).outcome).toMatchObject({ type: "failed", code: "refused" });
    expect((await chat.cancel("alice")).outcome).toMatchObject({ code: "stopped", message: "Stopped." });
    expect((await chat.cancel("alice")).outcome).toBeUndefined();

    const waits = [];
    for (const text of ["One", "Two", "Three"]) {
      waits.push(chat.say("alice", text));
      await until(() => expect(events.map((event) => event.text)).toContain(text));
    }
    first.open("First.");
    const outcomes = (await Promise.all(waits)).map(({ outcome }) => outcome.text);
    expect(outcomes).toEqual(["First.", "Second and third.", "Second and third."]);
    await scene.stop();
    await ended;
  });

  it.each(STORES)(
    "streams and resumes on %s, wherever the turn runs, and keeps conversations apart",
    async (store) => {
      // On Redis, the replica that takes the requests never steps a conversation.
      const idle = (backend: Backend) => ({
        ...backend,
        scheduler: {
          ...backend.scheduler,
          start: async () => {},
          wake: (id: string) => backend.scheduler.wake(id),
          stop: async () => {},
        },
      });
      const scene = await stageWeb({ store, wrapBackend: store === "redis" ? idle : undefined });
      if (store === "redis") await scene.addReplica({ wrapBackend: undefined });
      scene.script("Hello.", (asked) => (allText(asked).includes("teapot") ? "Leaked." : "Apart."), "Again.");
      const chat = scene.conversation("one");
      const first = await chat.follow();
      await chat.say("alice", "My teapot");
      await until(() => expect(types(first.events)).toEqual(["request", "message", "completed", "idle"]));
      expect((await scene.conversation("two").say("alice", "Hi")).outcome.text).toBe("Apart.");

      await chat.say("alice", "Once more");
      const after = first.events[3]?.id;
      const second = await chat.follow({ "last-event-id": after });
      const { entries } = await chat.read(`after=${after}`);
      expect(entries).toMatchObject([{ text: "Once more" }, { markdown: "Again." }, {}, {}]);
      await until(() => expect(second.events.filter(({ id }) => id)).toEqual(entries));
    },
  );
});

it("no web identity votes on a chat platform's card, or takes another platform's id", async () => {
  const refund = refundTool();
  let backend!: Backend;
  const scene = await stageWeb({
    tools: [refund],
    yaml: ({ ops }) =>
      policy(`[{when: {amount: 30}, allowSelf: false, channel: ${ops}}, {allowSelf: false}]`),
    wrapBackend: (real) => (backend = real),
  });
  scene.script(REFUND, call("refund", { order: 1, amount: 5 }), "Refunded.");
  const chat = scene.conversation("routed");
  const { outcome: routed } = await chat.say("terminal", "Refund it");
  expect(routed).toMatchObject({ type: "approval", routed: true, actions: [] });
  expect((await chat.answer("bob", routed, "approve")).error.code).toBe("forbidden");
  await scene.card(await scene.chat.mention(scene.alice, scene.support, "refund mine"));

  // Past the door, straight at the agent.
  const web = createWebAdapter();
  const settings = parseSettings("");
  const tools = createToolbox({ tools: [], settings, store: backend.store, log });
  const intake = new Agent({ settings, backend, tools, models: new Map(), adapters: [web], log }).intakeFor(
    web,
  );
  const cards = await findWaitingCards(backend.store, () => true, 9);
  for (const { conversationId, id } of cards) {
    const click = {
      type: "click" as const,
      key: id,
      at: Date.now(),
      person: personNamed("bob"),
      address: addressOf({ conversation: "forged" }),
      controlId: controlId({ conversationId, interactionId: id, action: "approve" }),
    };
    for (const posed of [scene.bob, "terminal"]) {
      await expect(intake.accept({ ...click, person: { id: posed, name: "Bob" } })).rejects.toThrow(
        "only another platform",
      );
    }
    await expect(
      intake.accept({ ...click, address: { platform: "slack", channel: scene.ops } }),
    ).rejects.toThrow("only another platform");
    await intake.accept(click);
  }
  await until(async () => {
    const { entries } = await scene.conversation("forged").read();
    expect(entries.filter(({ code }) => code === "not_an_approver")).toHaveLength(2);
  });
  expect(refund.runs).toEqual([]);

  const card = await scene.card({ channel: scene.ops });
  expect(card.text).toMatch(/terminal`? \(a name given through the API\)/);
  expect(card.text).not.toContain("web:");
  await scene.chat.click(scene.bob, card, "Approve");
  await until(async () => expect(types((await chat.read()).entries)).toContain("completed"));
  const { conversations } = (await scene.ask("/api/operator/conversations")).body;
  expect(conversations).toMatchObject([
    { state: "completed" },
    { state: "waiting_for_approval", place: { platform: "slack", label: "#support" } },
  ]);
});

it("gives a web channel only what errand.yaml grants to web:NAME", () => {
  const grants = (key: string, place: ReturnType<typeof placeOf>) => {
    const settings = parseSettings(
      `access: {allow: {channels: [${key}]}}\nknowledge: {folders: {hr: {channels: [${key}]}}}\nchannels:\n  ${key}: {instructions: Hi}`,
    );
    return [
      refusePlace(settings, { ...personNamed("una"), groups: [] }, place) === undefined,
      closedFolders(settings, place).length === 0,
      channelSettings(settings, place).instructions === "Hi",
    ];
  };
  const web = (channel?: string) => placeOf({ conversation: "a", channel });
  const namesake = { ...web(), platform: "discord", channel: "1", channelName: "web:payroll" };
  const [all, none] = [Array(3).fill(true), Array(3).fill(false)];
  expect(grants("web:Payroll", web("payroll"))).toEqual(all);
  expect(grants("web:default", web())).toEqual(all);
  expect(grants("payroll", web("payroll"))).toEqual(none);
  expect(grants("web:payroll", namesake)).toEqual(none);
  for (const key of ["dm", "web"])
    for (const place of [web(), web(key)]) expect(grants(key, place)).toEqual(none);
  expect(() => parseSettings("access: {allow: {channels: ['web:']}}")).toThrow("web:NAME");
});

it("answers a wait while another's turn runs, and clears entries but not open cards", async () => {
  const scene = await stageWeb({ tools: [refundTool()], yaml: policy("{quorum: 3, allowSelf: false}") });
  const [first, slow] = [gate<typeof REFUND>(), gate<string>()];
  scene.script(
    "Noted.",
    () => first.opened,
    () => slow.opened,
  );
  const [chat, other, unlisted] = [
    scene.conversation("a", "ops"),
    scene.conversation("b", "ops"),
    scene.conversation("c", "ops"),
  ];
  await other.say("alice", "My teapot");
  await unlisted.say("alice", "help");
  const { events } = await chat.follow();
  const asking = chat.say("alice", "Refund my teapot");
  await until(() => expect(types(events)).toContain("request"));
  const bobs = chat.say("bob", "Think hard");
  await until(() => expect(events.map(({ text }) => text)).toContain("Think hard"));
  first.open(REFUND);
  const { outcome: card } = await asking;
  expect(card).toMatchObject({ type: "approval", open: true });
  expect((await chat.answer("carol", card, "approve")).outcome.votes).toEqual(["web:carol"]);
  expect((await chat.say("dave", "approve")).outcome.votes).toEqual(["web:carol", "web:dave"]);

  expect((await chat.say("erin", "reset")).outcome.text).toContain("afresh");
  const { entries, waiting } = await chat.read();
  expect(types(entries)).toEqual(["cleared", "request", "message", "completed"]);
  expect(waiting).toMatchObject([{ interaction: card.interaction, votes: ["web:carol", "web:dave"] }]);
  await until(() => expect(events.slice(-4)).toEqual(entries));
  slow.open("Thought.");
  expect((await bobs).outcome.text).toBe("Thought.");

  expect((await chat.say("erin", "forget all")).outcome.text).toContain("forgotten");
  expect(types((await other.read()).entries)).toEqual(["cleared"]);
  expect((await unlisted.read()).entries).toEqual([]);
  expect((await scene.ask("/api/conversations")).text).not.toMatch(/teapot|help/);
  await chat.cancel("alice");
  expect((await chat.read()).waiting).toEqual([]);
});

it("lists conversations, latest first, by part of a name and in pages", async () => {
  const scene = await stageWeb({ model: false });
  const [first, second] = [scene.conversation("First"), scene.conversation("second", "ops")];
  await first.say("alice", "help");
  await second.say("alice", "tools");
  await first.say("bob", "status");
  const list = async (query: string) => (await scene.ask(`/api/conversations?${query}`)).body;
  const at = expect.stringMatching(/Z$/);
  const inOps = { conversation: "second", channel: "ops", at, title: "tools", waiting: 0 };
  expect(await list("")).toEqual({
    conversations: [{ conversation: "first", at, title: "help", waiting: 0 }, inOps],
    total: 2,
  });
  expect(await list("offset=1&limit=1")).toEqual({ conversations: [inOps], total: 2 });
  expect(await list("name=OP")).toEqual({ conversations: [inOps], total: 1 });
  expect((await list("limit=101")).error.message).toContain("from 1 to 100");
});

it("gives a slow request's progress once, and never as its last words", async () => {
  const { toolSource, finish } = slowServer();
  const scene = await stageWeb({ toolSource });
  const chat = scene.conversation("slow");
  const { events } = await chat.follow();
  scene.script(call("scan"), "Found it.");
  const asking = chat.say("alice", "Look");
  await until(() =>
    expect(events.at(-1)).toMatchObject({
      type: "progress",
      markdown: expect.stringContaining("Page 1 of 9"),
    }),
  );
  finish();
  const asked = await asking;
  expect(asked.outcome.text).toBe("Found it.");
  for (const { entries } of [asked, await chat.read()]) {
    expect(entries.filter((entry) => "markdown" in entry)).toMatchObject([
      { type: "progress", markdown: "- `scan`: done" },
      { type: "message", markdown: "Found it." },
    ]);
  }
});

it("does not keep a repeat waiting for entries that were cleared", async () => {
  const scene = await stageWeb({ model: false });
  const path = "/api/conversations/a/messages?wait=300";
  const send = () => scene.ask(path, { person: "alice", text: "help" }, { "idempotency-key": "once" });
  expect((await send()).status).toBe(200);
  await scene.ask(path, { person: "alice", text: "reset" });
  expect((await send()).status).toBe(202);
});

describe("the listener", () => {
  it("refuses what is not a well-formed request from a known caller", async () => {
    let fault: "full" | "down" | undefined;
    const { ask } = await stageWeb({
      yaml: "http: {console: true, hosts: 'https://Errand.example/'}",
      model: false,
      files: { "skills/broken/SKILL.md": "---\nname: [\n---\n" },
      wrapBackend: (backend) => {
        const { store } = backend;
        const append: typeof store.append = async (event) => (fault ? "full" : store.append(event));
        const count: typeof store.count = (...given) =>
          fault === "down" ? Promise.reject(new Error("down")) : store.count(...given);
        return { ...backend, store: Object.assign(Object.create(store), { append, count }) };
      },
    });
    const path = "/api/conversations/a/messages";
    const hello = { person: "alice", text: "help" };
    const chunked = { "transfer-encoding": "chunked" };
    const huge = { ...hello, text: "x".repeat(270_000) };
    const cases: [status: number, says: string, ...request: Parameters<typeof ask>][] = [
      [202, "request", path, hello, chunked],
      [202, "request", path, hello, { host: "errand.example", origin: "https://errand.example" }],
      [401, "Bearer", `${path}?token=${TOKEN}`, hello, { authorization: "" }],
      [401, "Bearer", "/api/operator/health", undefined, { authorization: `Bearer ${TOKEN}x` }],
      [403, "http.hosts", "/", undefined, { host: "rebound.example" }],
      [403, "origin", path, hello, { origin: "http://localhost:1" }],
      [403, "origin", path, hello, { origin: "null" }],
      [413, "256 KB", path, huge],
      [413, "256 KB", path, huge, chunked],
      [400, "not valid JSON", path, "{"],
      [400, "JSON object", path, "[]"],
      [400, "text must be", path, { ...hello, text: " " }],
      [400, "40000 characters", path, { ...hello, text: "x".repeat(40_001) }],
      [400, "person must be", path, { ...hello, person: "slack:U012AB3CD" }],
      [400, "no field channel", path, { ...hello, channel: "support" }],
      [400, "time zone", path, { ...hello, timeZone: "Mars" }],
      [400, "start with a letter", `${path}?channel=123456789012345678`, hello],
      [400, "no parameter chanel", `${path}?chanel=support`, hello],
      [400, "0 to 300", `${path}?wait=true`, hello],
      [404, "interaction", "/api/conversations/a/interactions/b", { person: "a", action: "approve" }],
      [404, "route", "/api/nothing"],
    ];
    for (const [status, says, ...request] of cases)
      expect(await ask(...request), says).toMatchObject({ status, text: expect.stringContaining(says) });

    expect(await ask("/", undefined, { authorization: "" })).toMatchObject({
      status: 200,
      headers: {
        "content-security-policy": expect.stringContaining("default-src 'none'; script-src 'self';"),
      },
    });
    expect((await ask("/api/operator/health")).body).toMatchObject({
      ready: true,
      adapters: [{ platform: "slack" }, { platform: "web" }],
      skills: { problems: [{ file: expect.stringContaining("broken") }] },
    });
    fault = "full";
    expect((await ask(path, hello)).body.error).toMatchObject({ code: "busy", retryable: true });
    fault = "down";
    expect(await ask("/readyz")).toMatchObject({ status: 503, body: { store: { reachable: false } } });
    expect(await ask("/healthz")).toMatchObject({ status: 200 });
  });

  it("is off, and records nothing, unless asked; needs a good token; and is not ready during a drain", async () => {
    const journals: string[] = [];
    const held = gate<string>();
    const refund = refundTool({ execute: () => held.opened });
    const scene = await stage({
      tools: [refund],
      yaml: "tools: {refund: {approval: never}}",
      wrapBackend: (backend) => {
        const commit: Backend["store"]["commit"] = (given) => {
          journals.push(...given.journals.map(({ journal }) => journal));
          return backend.store.commit(given);
        };
        return { ...backend, store: Object.assign(Object.create(backend.store), { commit }) };
      },
    });
    scene.script("Hello.", REFUND);
    await scene.see(await scene.chat.dm(scene.alice, "hi"), "Hello.");
    expect(journals).toEqual([expect.stringMatching(/history$/)]);
    const url = () => scene.logs.findLast(({ msg }) => msg === "listening")?.url;
    expect(url()).toBeUndefined();

    await expect(scene.restart({ yaml: CONSOLE })).rejects.toThrow("needs ERRAND_API_TOKEN");
    await expect(scene.restart({ env: { ERRAND_API_TOKEN: "short" } })).rejects.toThrow("at least 24");
    const statuses = (...paths: string[]) =>
      Promise.all(
        paths.map(
          async (path) =>
            (await fetch(url() + path, { headers: { authorization: `Bearer ${TOKEN}` } })).status,
        ),
      );
    await scene.restart({ env: WEB_ENV, yaml: "http: {api: true}" });
    expect(await statuses("api/conversations/a", "api/operator/health", "")).toEqual([200, 404, 404]);
    await scene.restart({ env: WEB_ENV });
    expect(url()).toContain("//127.0.0.1:");
    expect(await statuses("readyz", "metrics", "api/conversations/a")).toEqual([200, 200, 404]);

    await scene.chat.dm(scene.alice, "refund it");
    await until(() => expect(refund.runs).toHaveLength(1));
    const stopped = scene.stop();
    expect(await statuses("readyz", "healthz")).toEqual([503, 200]);
    held.open("Done");
    await stopped;
  });

  it("shares its port with Slack's events, whose public name does not reach the API", async () => {
    const secret = "a-signing-secret";
    const { ask } = await stageWeb({
      env: { SLACK_APP_TOKEN: "", SLACK_SIGNING_SECRET: secret, HOST: "127.0.0.1" },
    });
    const body = JSON.stringify({ type: "url_verification", challenge: "echo-me" });
    const now = String(Math.floor(Date.now() / 1000));
    const headers = {
      host: "tunnel.example",
      "content-type": "application/json",
      "x-slack-request-timestamp": now,
      "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${now}:${body}`).digest("hex")}`,
    };
    expect((await ask("/slack/events", body, headers)).text).toContain("echo-me");
    expect(await ask("/api/conversations/a", undefined, headers)).toMatchObject({ status: 403 });
  });

  const elsewhere = "192.0.2.7";
  it.each<[string, Partial<Exposure>, string, Record<string, string>, number[]]>([
    ["this machine", { takesEvents: true }, "::ffff:127.0.0.1", {}, [200, 200]],
    ["Slack's port", { takesEvents: true }, elsewhere, {}, [403, 401]],
    ["a proxy for Slack", { takesEvents: true }, "::1", { "x-forwarded-for": elsewhere }, [403, 401]],
    ["a container's network", { host: "0.0.0.0" }, elsewhere, {}, [200, 200]],
    ["a scraper", { host: "0.0.0.0" }, elsewhere, { host: "192.0.2.1:3000" }, [403, 200]],
    ["a scraper on IPv6", { host: "::" }, elsewhere, { host: "[2001:db8::1]:3000" }, [403, 200]],
    [
      "a listed name",
      { host: "0.0.0.0", publicHosts: ["errand"] },
      elsewhere,
      { host: "errand:3000" },
      [200, 200],
    ],
    ["an unknown name", { host: "127.0.0.1" }, "127.0.0.1", { host: "rebound.example" }, [403, 401]],
    ["Slack's public name", { host: "::", takesEvents: true }, elsewhere, { host: "a.example" }, [403, 401]],
    [
      "a listed proxy",
      { publicHosts: ["a.example"] },
      "::1",
      { host: "a.example", forwarded: "x" },
      [200, 401],
    ],
  ])("decides who gets the API and metrics: %s", async (_name, given, remoteAddress, headers, expected) => {
    const exposure = { host: undefined, token: TOKEN, publicHosts: [], takesEvents: false, ...given };
    const app = new Hono()
      .onError(answerErrors(log))
      .use("/api", requireKnownCaller(exposure))
      .use("/metrics", requireScraper(exposure))
      .get("*", (context) => context.text("ok"));
    const ask = (path: string) =>
      app.request(
        path,
        { headers: { host: "localhost:3000", ...headers } },
        { incoming: { socket: { remoteAddress } } },
      );
    expect([(await ask("/api")).status, (await ask("/metrics")).status]).toEqual(expected);
  });
});
