import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { redisServerPath, startHiddenCluster, startRedis } from "../support/redis.js";
import { startReplicatedRedis } from "../support/redis-replicas.js";
import { call, stage, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

async function readiness(scene) {
  const { url } = scene.logs.findLast(({ msg }) => msg === "listening");
  const response = await fetch(`${url}readyz`);
  return { status: response.status, text: await response.text() };
}

describe.skipIf(!redisServerPath)("a write that is approved while the link to Redis's replica is cut", () => {
  async function approveWhileCut() {
    const redis = await startReplicatedRedis();
    onTestFinished(redis.close);
    const refund = refundTool();
    const scene = await stage({ redis, tools: [refund] });
    scene.script(call("refund", { order: 7 }), "Finished.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
    const shown = await scene.card(thread);
    await scene.status(scene.bob, thread);
    await redis.settled();
    redis.replicas[0].link.cut();
    await scene.chat.click(scene.alice, shown, "Approve");
    await scene.see(thread, "can't reach its replica");
    expect(refund.runs).toEqual([]);
    return { ...scene, redis, refund, thread };
  }

  it("waits, says so, and runs once when the link is back", async () => {
    const { redis, refund, thread, ...scene } = await approveWhileCut();
    redis.replicas[0].link.mend();
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(1);
  });

  it("has kept its buttons when the replica is promoted, and runs once on the next click", async () => {
    const { redis, refund, thread, ...scene } = await approveWhileCut();
    await redis.promote();
    await until(() => expect(scene.logs.some(({ msg }) => msg === "Redis is back")).toBe(true));
    expect(await scene.status(scene.bob, thread)).toContain("waiting for approval");
    expect(refund.runs).toEqual([]);
    await scene.chat.click(scene.alice, await scene.card(thread), "Approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(1);
  });
});

it.skipIf(!redisServerPath)(
  "is unready while Redis is at maxmemory, names that, and tells the sender",
  async () => {
    const redis = await startRedis();
    const client = new Redis(redis.url);
    onTestFinished(() => client.quit().then(redis.close));
    const scene = await stage({ redis, env: { PORT: "0" } });
    const thread = await scene.chat.mention(scene.bob, scene.support, "help");
    await scene.see(thread, "These commands");
    await client.config("SET", "maxmemory", "1");
    await scene.chat.mention(scene.alice, scene.support, "help");
    await scene.whispered(scene.alice, "My storage is full");
    await scene.chat.say(scene.bob, thread, "stop");
    await scene.whispered(scene.bob, "My storage is full");
    expect(scene.chat.whispers(scene.alice)).toHaveLength(1);
    expect(await readiness(scene)).toEqual({ status: 503, text: expect.stringContaining("maxmemory") });

    await client.config("SET", "maxmemory", "0");
    await scene.see(await scene.chat.mention(scene.alice, scene.support, "help"), "These commands");
    await until(async () => expect((await readiness(scene)).status).toBe(200));
  },
);

it.skipIf(!redisServerPath)("fires timers on a Redis that hides CLUSTER", async () => {
  const redis = await startHiddenCluster();
  onTestFinished(redis.close);
  const scene = await stage({
    redis,
    tools: [refundTool()],
    yaml: "tools: {refund: {approval: {expires: 1s}}}",
  });
  const thread = await scene.chat.mention(scene.alice, scene.support, "run refund order=7");
  await scene.see(thread, "expired with no decision");
});

it("is unready while the sweep keeps failing, and logs that once", async () => {
  let isBroken = true;
  const scene = await stage({
    env: { PORT: "0" },
    wrapBackend(backend) {
      const claimDue = backend.store.claimDue.bind(backend.store);
      backend.store.claimDue = (...args) =>
        isBroken ? Promise.reject(new Error("CROSSSLOT")) : claimDue(...args);
      return backend;
    },
  });
  await until(async () => expect((await readiness(scene)).text).toContain("No timer fires: CROSSSLOT"));
  expect((await readiness(scene)).status).toBe(503);
  isBroken = false;
  await until(async () => expect((await readiness(scene)).status).toBe(200));
  expect(scene.logs.filter(({ msg }) => String(msg).includes("sweep"))).toHaveLength(1);
});

describe.skipIf(!redisServerPath)("a card, when a failover undoes what was done to it", () => {
  async function stageReplicated() {
    const redis = await startReplicatedRedis();
    onTestFinished(redis.close);
    const refund = refundTool();
    return { ...(await stage({ redis, tools: [refund] })), redis, refund };
  }

  it("cannot approve the other call that the model makes in its place", async () => {
    const { chat, alice, redis, refund, ...scene } = await stageReplicated();
    const question = call("ask_user", { question: "Which?", options: ["Mine"] });
    scene.script(question, call("refund", { order: 7 }), call("refund", { order: 8 }), "Finished.");
    const thread = await chat.mention(alice, scene.support, "refund one");
    const asked = await scene.card(thread, "Mine");
    await scene.status(scene.bob, thread);
    await redis.settled();
    redis.replicas[0].link.cut();
    await chat.click(alice, asked, "Mine");
    const forgotten = await scene.card(thread, "Approve", "**Order:** 7");
    await redis.promote();

    await chat.say(alice, thread, "Mine");
    await scene.card(thread, "Approve", "**Order:** 8");
    await chat.click(alice, forgotten, "Approve");
    await scene.whispered(alice, "no longer open");
    expect(refund.runs).toEqual([]);
  });

  it("has not said that it was withdrawn, so a typed vote is for the card that shows", async () => {
    const { chat, alice, redis, refund, ...scene } = await stageReplicated();
    scene.script(call("refund", { order: 7 }), call("refund", { order: 8 }), "Finished.");
    const thread = await chat.mention(alice, scene.support, "refund 7");
    await scene.card(thread);
    await scene.status(scene.bob, thread);
    await redis.settled();
    redis.replicas[0].link.cut();
    await chat.say(alice, thread, "I meant 8");
    await scene.whispered(alice, "can't reach its replica");
    await redis.promote();

    const cards = chat.messages(thread).filter(({ text }) => text.includes("Order:"));
    expect(cards).toMatchObject([{ text: expect.stringMatching(/Order:\*\* 7.*Waiting for/s) }]);
    await chat.say(alice, thread, "approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toMatchObject([{ order: 7 }]);
  });
});
