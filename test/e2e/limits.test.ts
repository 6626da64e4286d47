import { describe, expect, it } from "vitest";
import type { Answer } from "../support/openai/types.js";
import { redisServerPath } from "../support/redis.js";
import { type Cast, call, PLATFORMS, stage, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

describe.each(PLATFORMS)("access on %s", (platform) => {
  it.each<[string, (cast: Cast) => string, "alice" | "bob", "support" | "ops"]>([
    ["an allow-list of groups", ({ leads }) => `allow: {people: [${leads}]}`, "alice", "support"],
    ["a block-list of people", ({ alice }) => `block: {people: [${alice}]}`, "alice", "support"],
    ["an allow-list of channels", () => "allow: {channels: [support]}", "bob", "ops"],
    ["a block-list of channels", ({ ops }) => `block: {channels: [${ops}]}`, "bob", "ops"],
  ])("follows %s", async (_name, access, person, channel) => {
    const scene = await stage({ platform, yaml: (cast) => `access: {${access(cast)}}` });
    const refused = await scene.chat.mention(scene[person], scene[channel], "hello");
    await until(() =>
      expect([...scene.chat.whispers(scene[person]), ...scene.texts(refused)].join()).toContain(
        "under `access`",
      ),
    );
    await scene.see(await scene.chat.mention(scene.bob, scene.support, "hello"), "OK");
    expect(scene.ai.requests).toHaveLength(1);
  });

  it("lets a server list govern DMs too", async () => {
    const scene = await stage({ platform });
    const elsewhere = platform === "slack" ? "T0ELSEWHERE" : "100000000000000001";
    await scene.restart({ yaml: `access: {allow: {servers: [${elsewhere}]}}` });
    const dm = await scene.chat.dm(scene.alice, "hello");
    await until(() =>
      expect([...scene.chat.whispers(scene.alice), ...scene.texts(dm)].join()).toContain("don't have access"),
    );
    await scene.restart({ yaml: `access: {allow: {servers: [${scene.chat.workspace}]}}` });
    await scene.see(await scene.chat.dm(scene.alice, "hello"), "OK");
    expect(scene.ai.requests).toHaveLength(1);
  });

  it("shows the audit to admins alone, with secrets masked, and only that channel's", async () => {
    const tools = [refundTool({ secrets: ["note"] }), lookupTool()];
    const scene = await stage({ platform, tools, yaml: ({ leads }) => `admins: [${leads}]` });
    await scene.see(await scene.chat.mention(scene.alice, scene.ops, "run lookup order=1"), "found");
    const thread = await scene.chat.mention(scene.alice, scene.support, "run refund order=7 note=hunter2");
    await scene.chat.click(scene.alice, await scene.card(thread), "Approve");
    await scene.see(thread, "refunded");

    await scene.chat.mention(scene.alice, scene.support, "audit");
    await scene.whispered(scene.alice, "Only an admin");
    const asked = await scene.chat.mention(scene.bob, scene.support, "audit");
    await scene.whispered(
      scene.bob,
      'refund order: 7 amount: 10 note: "***"` for Alice, approved by Alice: ok',
    );
    expect(scene.chat.whispers(scene.bob).join()).not.toContain("lookup");
    expect(scene.texts(asked).join()).not.toContain("refund");
  });
});

it("does not count a blocked person's click", async () => {
  const refund = refundTool();
  const scene = await stage({
    tools: [refund],
    yaml: ({ leads, bob }) =>
      `access: {block: {people: [${bob}]}}\ntools: {refund: {approval: {approvers: [${leads}]}}}`,
  });
  const card = await scene.card(await scene.chat.mention(scene.alice, scene.support, "run refund order=7"));
  await scene.chat.click(scene.bob, card, "Approve");
  await scene.whispered(scene.bob, "don't have access");
  expect(refund.runs).toEqual([]);
});

it.each([{ guest: true }, { team: "T0OTHERORG" }])(
  "gives no tools to a Slack outsider %j, unless allowed",
  async (who) => {
    const lookup = lookupTool();
    const scene = await stage({ tools: [lookup] });
    const outsider = scene.chat.addPerson("Gus", who);
    scene.script(call("lookup", { order: 1 }), "Sorry.");
    await scene.see(await scene.chat.mention(outsider, scene.support, "look 1 up"), "Sorry.");
    expect(scene.ai.requests[0]?.tools).toEqual([]);
    expect(lookup.runs).toEqual([]);
    await scene.restart({ yaml: "access: {guestTools: true}" });
    await scene.see(await scene.chat.mention(outsider, scene.support, "run lookup order=1"), "found");
  },
);

it("offers each channel its own tools", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [lookupTool(), refund], yaml: 'channels: {ops: {tools: ["look*"]}}' });
  scene.script(call("refund", { order: 1 }), "I can't.", "Hi.");
  await scene.see(await scene.chat.mention(scene.alice, scene.ops, "refund 1"), "I can't.");
  await scene.see(await scene.chat.mention(scene.alice, scene.support, "hi"), "Hi.");
  expect(scene.ai.requests.map(({ tools }) => tools.includes("refund"))).toEqual([false, false, true]);
  expect(scene.ai.requests[0]?.tools).toEqual(expect.arrayContaining(["lookup", "ask_user", "remember"]));
});

it("limits messages per person per minute, and still takes their decision", async () => {
  const refund = refundTool();
  const scene = await stage({ tools: [refund], yaml: "budgets: {messagesPerMinute: 1}" });
  const thread = await scene.chat.mention(scene.alice, scene.support, "run refund order=7");
  await scene.card(thread);
  await scene.chat.mention(scene.alice, scene.ops, "hello");
  await scene.whispered(scene.alice, /limit of 1 messages? a minute.*again in \d+ seconds/);
  await scene.chat.say(scene.alice, thread, "approve");
  await scene.see(thread, "refunded");
  await scene.see(await scene.chat.mention(scene.bob, scene.ops, "hello"), "OK");
  expect(scene.ai.requests).toHaveLength(1);
});

it.each([
  ["user", "Your", "alice", "ops"],
  ["channel", "This channel's", "bob", "support"],
  ["total", "The team's", "bob", "ops"],
] as const)("stops at the daily %s budget, and says so", async (budget, whose, person, channel) => {
  const scene = await stage({ yaml: `budgets: {tokensPerDay: {${budget}: 5000}}` });
  scene.script({ text: "Costly.", tokens: 4900 });
  const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
  await scene.see(thread, "Costly.");
  expect(scene.ai.requests[0]?.body.max_tokens).toBeLessThan(5000);
  await scene.see(
    await scene.chat.mention(scene[person], scene[channel], "hello"),
    `${whose} daily budget of 5,000 tokens`,
  );
  await scene.chat.say(scene.alice, thread, "usage");
  await scene.see(thread, "4,900 of 5,000");
});

it("refuses a message past its limit", async () => {
  const scene = await stage();
  await scene.chat.dm(scene.alice, "x".repeat(40_001));
  await scene.whispered(scene.alice, "limit of 40,000 characters");
  expect(scene.ai.requests).toEqual([]);
});

it("says when a message cannot fit the model's context, and carries on", async () => {
  const scene = await stage({ yaml: "model: {contextTokens: 4000}", contextTokens: 4000 });
  const dm = await scene.chat.dm(scene.alice, "word ".repeat(5000));
  await scene.see(dm, "doesn't fit in the model's context");
  await scene.chat.say(scene.alice, dm, "shorter then");
  await scene.see(dm, "OK");
});

describe.skipIf(!redisServerPath)("across replicas", () => {
  it("a tool's rate limit holds", async () => {
    const lookup = lookupTool();
    const scene = await stage({
      store: "redis",
      tools: [lookup],
      yaml: "tools: {lookup: {rateLimit: 3/hour}}",
    });
    await scene.addReplica();
    const threads = await Promise.all(
      Array.from({ length: 10 }, () => scene.chat.mention(scene.alice, scene.support, "run lookup order=1")),
    );
    const replies = await Promise.all(
      threads.map((thread) => scene.see(thread, /found|Try again in \d+ minutes/)),
    );
    expect(replies.filter(({ text }) => text.includes("found"))).toHaveLength(3);
    expect(lookup.runs).toHaveLength(3);
  });

  it("calls in flight cannot overshoot a budget together", async () => {
    const scene = await stage({
      store: "redis",
      yaml: "model: {contextTokens: 8000}\nbudgets: {tokensPerDay: {total: 9000}}",
    });
    await scene.addReplica();
    const release = gate<Answer>();
    scene.ai.respond = () => release.opened;
    const threads = await Promise.all(
      Array.from({ length: 10 }, () => scene.chat.mention(scene.alice, scene.support, "hello")),
    );
    const refused = () => threads.filter((thread) => scene.texts(thread).join().includes("daily budget"));
    await expect.poll(() => refused().length + scene.ai.requests.length).toBe(10);
    const most = scene.ai.requests.map(
      ({ body }) => JSON.stringify(body).length / 4 + (body.max_tokens ?? 0),
    );
    expect(most.length).toBeGreaterThan(0);
    expect(most.reduce((sum, tokens) => sum + tokens)).toBeLessThanOrEqual(9000);
    release.open("Done.");
  });

  it("every replica takes Discord's events, and one answers", async () => {
    const scene = await stage({ platform: "discord", store: "redis" });
    await scene.addReplica();
    const thread = await scene.chat.mention(scene.alice, scene.support, "hello");
    await scene.see(thread, "OK");
    await scene.status(scene.alice, thread);
    expect(scene.texts(thread)).toHaveLength(2);
    expect(scene.ai.requests).toHaveLength(1);
  });
});
