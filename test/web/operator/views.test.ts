import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import Papa from "papaparse";
import { describe, expect, it } from "vitest";
import type { Store } from "../../../src/ports/store.js";
import { DAY_MS } from "../../../src/util/time.js";
import { searchedUntil } from "../../../src/web/operator/audit.js";
import { call, PLATFORMS, STORES, stage, until } from "../../support/scene.js";
import { gate, refundTool } from "../../support/tools.js";
import { CONSOLE, clientOf, WEB_ENV } from "../http/support.js";
import { gathering, seed } from "./seed.js";

const BAD_KEY = { status: 401, error: { message: "Bad key" } };
const PRICES = "model: {prices: {input: 1000, output: 1000}}\n";

async function stageConsole<Platform extends "slack" | "discord">(
  options: Parameters<typeof stage<Platform>>[0] = {},
) {
  const scene = await stage({ yaml: CONSOLE, ...options, env: WEB_ENV });
  /** Of the replica that started last. */
  const ask = (path: string) =>
    clientOf(String(scene.logs.findLast(({ msg }) => msg === "listening")?.url)).ask(`/api/operator/${path}`);
  const view = async (path: string) => JSON.parse((await ask(path)).text);
  const shows = (path: string, wanted: object) =>
    until(async () => expect(await view(path)).toMatchObject(wanted));
  const check = (wanted: object, replica = 0) =>
    until(async () =>
      expect((await view("health")).replicas[replica].checks).toContainEqual(expect.objectContaining(wanted)),
    );
  return { ...scene, ask, view, shows, check };
}

const saying = (text: string) => expect.stringContaining(text);

describe.each(PLATFORMS)("the operator's views of %s", (platform) => {
  it("follow a request from its card to its audit and its bill, then a model's 401 and a lost channel", async () => {
    const refund = refundTool({ name: "bank__refund", title: "Refund {amount} EUR", secrets: ["order"] });
    const scene = await stageConsole({
      platform,
      tools: [refund],
      yaml: ({ alice, bob, leads }) =>
        `${CONSOLE}${PRICES}tools: {bank__refund: {approval: {approvers: ["${alice}", "${bob}", "${leads}", "web:dana", "${platform === "slack" ? "123456789012345678" : "S012AB3CD"}"], quorum: 2, allowSelf: false}}}`,
    });
    const { chat, alice, bob, carol, leads, shows, check } = scene;
    const answer = gate<object>();
    scene.script(
      { ...call("bank__refund", { order: 4521, amount: 30 }), tokens: 100 },
      () => answer.opened,
      BAD_KEY,
    );
    await check({ kind: "model", state: "idle" });
    const thread = await chat.mention(alice, scene.support, "Refund my teapot");
    await chat.click(bob, await scene.card(thread), "Approve");
    const place = { platform, label: "#support", url: expect.stringMatching(/^https?:/) };
    await shows("approvals", {
      approvals: [
        {
          title: "Refund 30 EUR",
          arguments: { order: "***", amount: 30 },
          requesterName: "Alice",
          askedIn: place,
          signers: [{ name: "Bob" }],
          needs: [{ count: 1, from: [{ id: leads, name: "leads" }], except: [{ name: "Bob" }] }],
        },
      ],
    });

    await chat.click(carol, await scene.card(thread), "Approve");
    await until(() => expect(scene.ai.requests).toHaveLength(2));
    const [held] = (await scene.view("usage")).people;
    expect([held.total, held.reservedTokens > 1000, held.reservedCost > 1]).toEqual([100, true, true]);
    answer.open({ text: "Refunded.", tokens: 20 });
    await scene.see(thread, "Refunded.");
    const spent = { total: 120, cost: 0.12, reservedTokens: 0, reservedCost: 0 };
    await shows("usage", {
      people: [{ label: "Alice", ...spent }],
      channels: [{ label: "#support", ...spent }],
      models: [spent],
    });
    await shows("audit?tool=refund&approver=aro&user=ALI&channel=%23supp&outcome=ok&since=1h", {
      records: [{ approvers: [{ name: "Bob" }, { name: "Carol" }] }],
    });
    await shows("audit?approver=alice", { records: [] });
    await shows("health", { state: "ok" });
    for (const kind of ["sending", "receiving"])
      await check({ kind, name: platform, state: "ok", at: saying("T") });

    await chat.say(alice, thread, "And my cups?", { mention: true });
    await scene.see(thread, "refused my API key");
    await check({ kind: "model", state: "failed", note: saying("OPENAI_API_KEY") });
    await shows("health", { ready: true, state: "failed" });

    scene.script("Later.", () => {
      chat.deleteChannel(scene.ops);
      return "Nobody reads this.";
    });
    await chat.say(alice, thread, "Again", { mention: true });
    await scene.see(thread, "Later.");
    await check({ kind: "model", state: "ok" });
    await chat.mention(bob, scene.ops, "Hello?");
    await shows("requests?state=unanswered", {
      requests: [
        {
          person: { name: "Bob" },
          state: "undelivered",
          delivery: { reason: saying("A reply was not delivered.") },
        },
        {
          person: { name: "Alice" },
          state: "failed",
          code: "unauthorized",
          reason: saying("OPENAI_API_KEY"),
        },
      ],
    });
    const { requests } = await scene.view("requests?channel=support&user=alice");
    expect(requests.map(({ state }: { state: string }) => state)).toEqual([
      "completed",
      "failed",
      "completed",
    ]);
    const timeline = await scene.view(`conversations/${requests[0].conversation}/timeline`);
    expect(timeline.place).toMatchObject(place);
    expect(JSON.stringify([requests, timeline])).not.toMatch(/teapot|cups|Refunded|4521/);
  });
});

it("tells apart the ways to have no access, and says which budget ran out", async () => {
  const settings = (more: string) => `${CONSOLE}${more}`;
  const scene = await stageConsole({
    tools: [refundTool()],
    yaml: ({ alice, bob, ops }) =>
      settings(
        `access: {allow: {people: [${alice}, ${bob}]}, block: {people: [${bob}], channels: [${ops}]}}`,
      ),
  });
  const { chat, alice, bob, carol, support, leads } = scene;
  const latest = (wanted: object) => scene.shows("requests?limit=1", { requests: [wanted] });
  const refused = (cause: string, words: string) =>
    latest({ state: "refused", code: "no_access", cause, reason: saying(words) });
  await chat.mention(bob, support, "hi");
  await refused("blocked", "They, or a group");
  await chat.mention(carol, support, "hi");
  await refused("not_allowed", "They are not on the list");
  await chat.mention(alice, scene.ops, "hi");
  await refused("blocked", "This channel");

  const card = await scene.card(await chat.mention(alice, support, "run refund order=1 amount=2"));
  await scene.shows("approvals", { approvals: [{ needs: [{ from: [{ name: "Alice" }] }] }] });
  await scene.restart({
    yaml: settings(`access: {allow: {people: [${leads}]}}\nbudgets: {tokensPerDay: {channel: 100}}`),
  });
  await chat.click(alice, card, "Approve");
  await latest({ state: "failed", cause: "revoked" });
  await chat.mention(bob, support, "hi");
  await latest({ state: "failed", code: "budget", reason: saying("budgets.tokensPerDay.channel") });

  chat.api.refusals.set("usergroups.users.list", "internal_error").set("usergroups.list", "internal_error");
  await scene.restart({ yaml: settings(`access: {allow: {people: [${leads}]}}`) });
  await chat.mention(carol, support, "hi");
  await refused("look_up_failed", "did not answer");
  const causes = ["look_up_failed", "blocked", "not_allowed", "blocked"];
  await scene.shows("requests?state=refused", { requests: causes.map((cause) => ({ cause })) });
});

it("shows a reply that is delayed until it arrives, and a revoked token", async () => {
  const scene = await stageConsole<"slack">();
  const { chat } = scene;
  scene.script("One.", "Two.");
  chat.faults = () => ({ type: "server_error" });
  await chat.mention(scene.alice, scene.support, "hi");
  await scene.shows("requests", { requests: [{ state: "delayed" }] });
  chat.faults = undefined;
  await scene.shows("requests", { requests: [{ state: "completed" }] });

  chat.api.refusals.set("chat.postMessage", "token_revoked");
  await chat.mention(scene.bob, scene.support, "hi");
  await scene.shows("requests?state=undelivered", {
    requests: [{ delivery: { reason: saying("token_revoked") } }],
  });
  await scene.check({
    kind: "sending",
    name: "slack",
    state: "failed",
    note: saying("put a new one in `.env`"),
  });
});

it("puts unknown outcomes first, and keeps the approver of one that someone else settles", async () => {
  const hangs = refundTool({ name: "pay", timeoutMs: 20, execute: () => new Promise(() => {}) });
  const scene = await stageConsole({
    tools: [refundTool(), hangs],
    yaml: `${CONSOLE}tools: {"*": {approval: {allowSelf: false}}}`,
  });
  const { chat, alice, bob, carol, support } = scene;
  await scene.card(await chat.mention(alice, support, "run refund order=1 amount=2"));
  const thread = await chat.mention(alice, support, "run pay order=2 amount=2");
  await chat.click(bob, await scene.card(thread), "Approve");
  const doubt = await scene.card(thread, "It ran");
  const first = await scene.view("approvals?limit=1");
  expect(first).toMatchObject({ approvals: [{ tool: "pay", outcomeUnknown: true }], total: 2 });
  await scene.shows(`approvals?after=${first.next}`, {
    approvals: [
      { tool: "refund", outcomeUnknown: false, needs: [{ from: "anyone", except: [{ name: "Alice" }] }] },
    ],
  });
  await scene.shows("approvals?call=REFU&user=ali", { approvals: [{ tool: "refund" }], total: 1 });
  await scene.shows("approvals?user=bob", { approvals: [], total: 0 });
  await chat.click(carol, doubt, "It ran");
  await scene.shows("audit?approver=bob", { notes: [["Bob approved; Carol said that it ran"]] });
});

it("shows a broken MCP server and a mistake in the settings, until each is mended", async () => {
  const mcp = (command: string, ...args: string[]) =>
    JSON.stringify({ mcpServers: { billing: { command, args } } });
  const scene = await stageConsole({ reloads: true, files: { "mcp.json": mcp("no-such-program") } });
  const save = (file: string, text: string) => writeFile(join(scene.folder, file), text);
  await scene.check({
    kind: "mcp",
    name: "billing",
    state: "failed",
    at: saying("T"),
    note: saying("mcp.json"),
  });
  const { version } = (await scene.view("health")).replicas[0].settings;

  await save("errand.yaml", `${CONSOLE}budgts: {}`);
  await scene.check({
    kind: "settings",
    name: version,
    state: "failed",
    note: saying("Did you mean budgets?"),
  });

  await save(
    "mcp.json",
    mcp(process.execPath, join(import.meta.dirname, "../../tools/mcp/modern-server.js")),
  );
  await save("errand.yaml", CONSOLE);
  await scene.check({ kind: "mcp", name: "billing", state: "ok", note: saying("Connected, with") });
  await scene.check({ kind: "settings", name: expect.not.stringContaining(version), state: "ok" });
  await scene.shows("health", { state: "ok" });
});

it.skipIf(STORES.length < 2)("lists each replica, with its settings and what has failed there", async () => {
  const scene = await stageConsole({ store: "redis" });
  scene.script(BAD_KEY);
  await scene.see(await scene.chat.dm(scene.alice, "hi"), "refused my API key");
  const { bot } = await scene.addReplica();
  await scene.check({ kind: "model", state: "idle" }, 0);
  await scene.check({ kind: "model", state: "failed" }, 1);
  await scene.shows("health", { state: "failed" });

  const { name, ...told } = (await scene.view("health")).replicas[1];
  const seenAt = new Date(Date.now() - 300_000).toISOString();
  await scene.store().setBookmark("errand:replicas", "~", JSON.stringify({ ...told, name: "zz", seenAt }));
  await scene.check({ kind: "replica", state: "failed", note: saying("not been heard from") }, 2);
  await bot.stop();
  const left = [...(await scene.store().bookmarks("errand:replicas"))].filter(([, value]) => value);
  expect(left.map(([key]) => key).sort()).toEqual([name, "~"]);
});

it.each(STORES)(
  "a search of %s that finds nothing is sifted, and ends once its caller has left",
  async (kind) => {
    const store = (await stage({ store: kind })).store();
    await seed(store, { conversations: 0, records: 4500, channels: 1, spanMs: DAY_MS });
    async function countGiven({ leaves }: { leaves: boolean }) {
      const caller = new AbortController();
      const tests = [{ fields: ["approvers"], contains: "lid" }];
      let given = 0;
      for await (const _ of searchedUntil(caller.signal, store).searchAudit?.({ tests }) ?? []) {
        given++;
        if (leaves) caller.abort();
      }
      return given;
    }
    expect(await countGiven({ leaves: false })).toBe(kind === "redis" ? 11 : 2);
    expect(await countGiven({ leaves: true })).toBe(1);
  },
);

const withoutSearch = (store: Store): Store => ({ ...store, searchAudit: undefined });

describe.each([...STORES, "own"] as const)("on the store %s", (kind) => {
  const stageStore = () =>
    stageConsole(
      kind === "own"
        ? { wrapBackend: (backend) => ({ ...backend, store: withoutSearch(backend.store) }) }
        : { store: kind },
    );

  it("pages through more than a journal holds, in one channel, missing and repeating nothing", async () => {
    const scene = await stageStore();
    await seed(scene.store(), {
      conversations: kind === "own" ? 10 : 1100,
      records: 0,
      channels: 1,
      spanMs: 20,
    });
    await seed(scene.store(), { conversations: 0, records: 2600, channels: 9, spanMs: DAY_MS });
    async function all(path: string, list: string, key: string) {
      const keys: string[] = [];
      for (let after = ""; after !== "&after=undefined"; ) {
        const page = await scene.view(`${path}${after}`);
        keys.push(...page[list].map((item: Record<string, string>) => item[key]));
        after = `&after=${page.next}`;
      }
      return [keys.length, new Set(keys).size];
    }
    expect(await all("requests?limit=400", "requests", "id")).toEqual(
      kind === "own" ? [10, 10] : [1100, 1100],
    );
    expect(await all("audit?limit=333", "records", "callId")).toEqual([2600, 2600]);
    expect(await all("audit?limit=100&tool=refund", "records", "callId")).toEqual([520, 520]);
    expect(await all("audit?limit=1&approver=%C3%A5ngSTR%C3%96M", "records", "callId")).toEqual([2, 2]);
  });

  it("finds names of any kind, links undos, and keeps a download's cells as text", async () => {
    const scene = await stageStore();
    const names = [
      "=cmd|' /C calc'!A0",
      "a}] b",
      'Say "hi" \\ o',
      "Иван",
      "İpek",
      "Straße",
      "50% [*?^-]",
      "😀\ud800",
    ];
    const base = {
      tool: "refund",
      effect: "write",
      outcome: "ok",
      arguments: { approvers: "x", requester: 1 },
      channel: "123456789012345678",
      endedAt: "2026-03-01T09:00:00.500Z",
    };
    const people = names.map((name, n) => ({ id: `U${n}`, name }));
    const records = [
      ...people.map((person, n) => ({
        ...base,
        callId: `c${n}`,
        requester: person,
        approvers: [{ id: "V", name: "]" }, person],
      })),
      {
        ...base,
        callId: "undo",
        tool: "charge",
        requester: { id: "W", name: "" },
        approvers: [],
        undoes: "c0",
        outcome: "unknown",
      },
    ];
    const audit = gathering(scene.store(), 1, (items) => ({ audit: { records: items, keepMs: DAY_MS } }));
    await audit.add("00", records);
    const found = async (filter: Record<string, string>) =>
      (await scene.view(`audit?${new URLSearchParams(filter)}`)).records.map(
        ({ callId }: { callId: string }) => callId,
      );

    for (const [n, typed] of [
      "=CMD",
      "] B",
      '"HI" \\',
      "иВАН",
      "İPEK",
      "straße",
      "% [*?^-]",
      "😀",
    ].entries()) {
      expect([await found({ user: typed }), await found({ approver: typed })], typed).toEqual([
        [`c${n}`],
        [`c${n}`],
      ]);
    }
    expect(
      await found({ approver: "u3", since: "2026-03-01T09:00:00.400", until: "2026-03-01T09:00:00.600" }),
    ).toEqual(["c3"]);
    expect([await found({ until: "2026-03-01T09:00:00.500" }), await found({ after: "1" })]).toEqual([
      [],
      [],
    ]);
    const { next } = await scene.view(`audit?limit=${names.length}`);
    await scene.shows(`audit?after=${next}`, { notes: [[saying("perhaps undone")]] });
    await scene.shows("audit?user=U0", { notes: [["perhaps undone by charge of 2026-03-01 09:00:00 UTC"]] });

    const { data } = Papa.parse((await scene.ask("audit?user=U0&format=csv")).text, {
      header: true,
      skipEmptyLines: true,
    });
    expect(data).toMatchObject([
      { endedAt: base.endedAt, requester: `'${names[0]}`, channel: `'${base.channel}` },
    ]);
    expect(await scene.view("audit?format=json")).toEqual(records.toReversed());
    expect(await scene.ask("audit?since=yesterday")).toMatchObject({
      status: 400,
      text: saying("since must be a time ago"),
    });
  });
});
