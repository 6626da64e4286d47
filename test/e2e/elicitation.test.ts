import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { SILENT_LOG } from "../../src/config/log.js";
import type { Backend } from "../../src/ports/store.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import { botFolder, errand } from "../cli/command.js";
import { allText, call, lastText, PLATFORMS, STORES, stage, until } from "../support/scene.js";
import { ASKING_PROCESS, GENERATIONS, type Generation, serveAsking } from "../tools/mcp/asking.js";
import { form, PAGE, page } from "../tools/mcp/asking-server.js";
import { EVERYTHING, node } from "../tools/mcp/support.js";
import { clientOf, WEB_ENV } from "../web/http/support.js";

type Options = NonNullable<Parameters<typeof stage<"slack" | "discord">>[0]>;
const PRIVATE = "wheelchair-4417";
const MINUTE_MS = 60_000;
const mcpJson = (inn: object) => ({ "mcp.json": JSON.stringify({ mcpServers: { inn } }) });
/** Moves the clock on, and lets it run. */
const skip = (ms: number) =>
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
afterEach(() => vi.useRealTimers());

async function stageWith(config: object, options: Options = {}) {
  const scene = await stage({ ...options, files: mcpJson(config) });
  await until(() => expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "MCP server ready" })));
  const script = (tool: string, args = {}) =>
    scene.script(call(`inn__${tool}`, args), (asked) => `Result: ${lastText(asked)}`);
  return {
    ...scene,
    script,
    request(tool: string, args = {}) {
      script(tool, args);
      return scene.chat.mention(scene.alice, scene.support, "a table, please");
    },
  };
}

async function stageInn(generation: Generation, options: Options = {}) {
  const server = await serveAsking(generation);
  return { server, ...(await stageWith(server.config, options)) };
}

describe.each(GENERATIONS)("a server of %s", (generation) => {
  it.each(PLATFORMS)(
    "on %s, an approved write asks its requester alone, checks the answer and runs once",
    async (platform) => {
      const { server, chat, alice, bob, ai, logs, request, card, see, texts, whispered } = await stageInn(
        generation,
        { platform },
      );
      const thread = await request("book");
      const approval = await card(thread);
      const approved = () => chat.messages(thread).find(({ id }) => id === approval.id)?.text;
      await chat.click(alice, approval, "Approve");
      const question = await card(thread, "Answer…");
      expect(question.text).toMatch(/inn.*How many are coming\?.*Children count too.*1 to 8/s);
      await until(() => expect(approved()).toMatch(/Approved by.*It waits for/s));

      await chat.click(bob, question, "Answer…");
      await whispered(bob, "That question is for");
      await chat.click(alice, question, "Answer…", { Seats: "12", Note: PRIVATE });
      const again = await card(thread, "Answer…", "Seats must be a whole number, 1 to 8.");
      expect(server.booked).toEqual([]);
      await chat.click(alice, again, "Answer…", { Seats: "2" });
      expect(chat.lastForm().map(({ value }) => value)).toEqual(["12", PRIVATE]);

      await see(thread, /Result: .*Booked 2 seats/s);
      expect(server.booked).toEqual([{ seats: 2, note: PRIVATE }]);
      expect(new Set(server.calls).size).toBe(generation === "2026" ? 2 : 1);
      await until(() => expect(approved()).toMatch(/Approved by.*Done/s));
      expect(chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]);
      expect(JSON.stringify([ai.requests.map(allText), logs, texts(thread)])).not.toContain(PRIVATE);
    },
  );

  it("passes on a refusal, shows a page whole, and reports progress", async () => {
    const { server, chat, alice, request, card, see, texts } = await stageInn(generation, {
      platform: generation === "2026" ? "discord" : "slack",
    });
    const declined = await request("quote");
    await chat.click(alice, await card(declined, "Decline"), "Decline");
    await see(declined, /Result: .*No booking: decline/s);

    const url = `${PAGE}&pad=${"x".repeat(1400)}`;
    const visit = await request("ask", { requests: { a: page(url), b: form("Sure?") } });
    const link = await card(visit, "I've done that");
    expect(texts(visit).join("\n")).toContain(url);
    await chat.click(alice, link, "I've done that");
    await chat.click(alice, await card(visit, "Accept"), "Accept");
    await see(visit, /Result: .*accept.*accept/s);

    let finish = () => {};
    server.gate = new Promise((resolve) => (finish = resolve));
    const slow = await request("slow", { steps: [{ progress: 1, message: "Laying tables" }], times: 1000 });
    await see(slow, "Laying tables");
    expect(texts(slow)).toHaveLength(1);
    finish();
    await see(slow, /Result: .*Finished/s);
  });

  it.each(["quote", "book"])("`stop` ends the question of %s, and nothing is booked", async (tool) => {
    const { server, chat, alice, request, card, see, whispered, status } = await stageInn(generation);
    const thread = await request(tool);
    if (tool === "book") await chat.click(alice, await card(thread), "Approve");
    const question = await card(thread, "Answer…");
    await chat.say(alice, thread, "stop", { mention: true });
    await see(thread, "Stopped.");
    await until(() => expect(chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]));
    await chat.click(alice, question, "Decline");
    await whispered(alice, /./);
    await status(alice, thread);
    expect(server.booked).toEqual([]);
  });

  it("a question expires", async () => {
    const { server, chat, alice, request, card, see } = await stageInn(generation);
    const thread = await request("quote");
    await card(thread, "Answer…");
    skip(generation === "2026" ? 25 * 60 * MINUTE_MS : 11 * MINUTE_MS);
    await chat.say(alice, thread, "status", { mention: true });
    expect((await see(thread, "Expired.")).buttons).toEqual([]);
    await see(thread, generation === "2026" ? "my question expired" : /Result: .*No booking: cancel/s);
    expect(server.booked).toEqual([]);
  });

  it("the API's ?wait= ends at each question, and takes its values", async () => {
    const { server, logs, script } = await stageInn(generation, { yaml: "http: {api: true}", env: WEB_ENV });
    const { ask, conversation } = clientOf(String(logs.findLast(({ msg }) => msg === "listening")?.url));
    const answer = async ({ interaction }: Record<string, unknown>, values: object) =>
      (
        await ask(`/api/conversations/a/interactions/${interaction}?wait=10`, {
          person: "dana",
          action: "other",
          values,
        })
      ).body;
    script("quote");
    const { outcome: question } = await conversation("a").say("dana", "a table, please");
    expect(question).toMatchObject({ type: "question", open: true });
    const again = await answer(question, { seats: 0 });
    expect(again).toMatchObject({
      outcome: { type: "question", markdown: expect.stringContaining("Seats must be") },
    });
    expect(await answer(again.outcome, { seats: 3 })).toMatchObject({ outcome: { type: "completed" } });
    expect(server.booked).toEqual([{ seats: 3 }]);
  });

  it("the terminal asks field by field", async () => {
    const { config, booked } = await serveAsking(generation);
    const input = "run inn__quote\n1\n4\nby the window\n";
    const chat = await errand(botFolder(mcpJson(config)), ["chat"], { input }).ended;
    expect(chat).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/How many.*Seats.*Booked 4 seats/s),
    });
    expect(booked).toEqual([{ seats: 4, note: "by the window" }]);
  });
});

it.each(STORES)(
  "on %s, a 2026 question outlives a restart, and another replica makes the call",
  async (store) => {
    const { server, chat, alice, request, card, see, restart } = await stageInn("2026", { store });
    const thread = await request("book");
    await chat.click(alice, await card(thread), "Approve");
    const question = await card(thread, "Answer…");
    await restart();
    await chat.click(alice, question, "Answer…", { Seats: "2" });
    await see(thread, /Result: .*Booked 2 seats/s);
    expect(server.booked).toEqual([{ seats: 2 }]);
  },
);

describe("a call that is held open across a restart", () => {
  it("asks again if it is a read", async () => {
    const { chat, alice, request, card, see, restart } = await stageWith(ASKING_PROCESS);
    const thread = await request("quote");
    const lost = await card(thread, "Answer…");
    await restart();
    await until(async () => expect((await card(thread, "Answer…")).id).not.toBe(lost.id));
    await chat.click(alice, await card(thread, "Answer…"), "Answer…", { Seats: "2" });
    await see(thread, /Result: .*Booked 2 seats/s);
  });

  it("has its question cancelled if it is a write", async () => {
    const { server, chat, alice, request, card, see, restart } = await stageInn("2025");
    const thread = await request("book");
    await chat.click(alice, await card(thread), "Approve");
    await card(thread, "Answer…");
    await restart();
    await see(thread, /Result: .*No booking: cancel/s);
    expect(chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]);
    expect(new Set(server.calls).size).toBe(1);
  });

  it("has an unknown outcome if it is a write and its worker dies", async () => {
    // From its death on, nothing that the worker writes reaches the real store.
    const nowhere = await openSqlite({ directory: botFolder({}), log: SILENT_LOG });
    onTestFinished(() => nowhere.close());
    let isDead = false;
    const wrapBackend = (backend: Backend): Backend => ({
      ...backend,
      close: () => backend.close(),
      store: new Proxy(backend.store, {
        get(real, key) {
          const store = isDead ? nowhere.store : real;
          const member = Reflect.get(store, key);
          return typeof member === "function" ? member.bind(store) : member;
        },
      }),
    });
    const { server, chat, alice, request, card, see, stop, addReplica } = await stageInn("2025", {
      wrapBackend,
    });
    const thread = await request("book");
    await chat.click(alice, await card(thread), "Approve");
    const question = await card(thread, "Answer…");
    isDead = true;
    await stop();
    skip(2 * MINUTE_MS);
    await addReplica({ wrapBackend: (same) => same });
    const unknown = await card(thread, "It ran", "I was interrupted");
    await until(() =>
      expect(chat.messages(thread).find(({ id }) => id === question.id)?.buttons).toEqual([]),
    );
    await chat.click(alice, question, "Decline");
    await chat.click(alice, unknown, "It ran");
    await see(thread, /Result: .*confirmed that it ran/s);
    expect(new Set(server.calls).size).toBe(1);
  });
});

it.each(PLATFORMS)("on %s, server-everything's form, page and refusal all work", async (platform) => {
  const { chat, alice, request, card, see, texts } = await stageWith(node(EVERYTHING), { platform });
  const thread = await request("trigger-elicitation-request");
  await chat.click(alice, await card(thread), "Approve");
  let question = await card(thread, "Answer…");
  expect(texts(thread).join()).toMatch(/Your full, legal name.*Tuna, Salmon, Trout/s);
  if (platform === "discord") {
    await chat.click(alice, question, "Answer…", { String: "Al", "Answers, as key=value": "integer is 7" });
    await see(thread, "Write the further answers as key=value");
    // The first card may still have its buttons.
    const first = question;
    question = await until(async () => {
      const latest = await card(thread, "Answer…");
      expect(latest.id).not.toBe(first.id);
      return latest;
    });
  }
  const rest: Record<string, string> =
    platform === "slack"
      ? { Integer: "7", "Titled Multiple Select Enum": "Salmon, Trout" }
      : { "Answers, as key=value": 'integer=7 titledMultipleSelectEnum="Salmon, Trout"' };
  await chat.click(alice, question, "Answer…", { String: "Alice", Boolean: "Yes", ...rest });
  await see(thread, /"check": true.*"integer": 7.*"hero-1".*"fish-2",\s*"fish-3".*"pet-1"/s);

  const visit = await request("trigger-url-elicitation", { url: PAGE, errorPath: true });
  await chat.click(alice, await card(visit), "Approve");
  await chat.click(
    alice,
    await card(visit, "I've done that", "https://modelcontextprotocol.io"),
    "I've done that",
  );
  await chat.click(alice, await card(visit, "I've done that", PAGE), "I've done that");
  await see(visit, "User completed the URL elicitation");
});
