import { describe, expect, it, onTestFinished } from "vitest";
import { redisServerPath, startRedis } from "../support/redis.js";
import { call, lastText, stage, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

const WORDS = ["one", "two", "three"];

async function stageOn<Platform extends "slack" | "discord">(platform: Platform) {
  const redis = await startRedis({ appendfsync: "always" });
  onTestFinished(() => redis.close());
  const refund = refundTool();
  const scene = await stage({ platform, redis, tools: [refund] });
  const { chat, alice, bob, support } = scene;
  scene.ai.respond = (asked) => {
    if (asked.messages.at(-1)?.role === "tool") return "Refunded.";
    // The channel's earlier exchanges are quoted before the request.
    const word = /^say (\w+)$/m.exec(lastText(asked))?.[1];
    return word ? `Said ${word}.` : call("refund", { order: 4521 });
  };
  const thread = await chat.mention(alice, support, "refund order 4521");
  const card = await scene.card(thread);
  await redis.kill();
  const spots = await Promise.all(WORDS.map((word) => chat.mention(bob, support, `say ${word}`)));

  async function expectRecovery() {
    expect(spots.flatMap(scene.texts)).toEqual([]);
    await redis.restart();
    await until(() => expect(spots.map(scene.texts)).toEqual(WORDS.map((word) => [`Said ${word}.`])));
    expect(refund.runs).toEqual([]);
    await chat.click(alice, card, "Approve");
    await scene.see(thread, "Refunded.");
    expect(refund.runs).toHaveLength(1);
  }
  return { ...scene, clickApprove: () => chat.click(alice, card, "Approve"), expectRecovery };
}

describe.skipIf(!redisServerPath)("while Redis is down", { timeout: 120_000 }, () => {
  it("Slack is acknowledged for nothing, and its redeliveries are answered afterwards", async () => {
    const { chat, clickApprove, expectRecovery } = await stageOn("slack");
    // Each mention comes as two events, of which at least one matters.
    expect(await clickApprove()).toBe(false);
    expect(chat.events.unacknowledged).toBeGreaterThanOrEqual(WORDS.length);

    await expectRecovery();
    await expect.poll(() => chat.events.unacknowledged).toBe(0);
  });

  it("Discord's messages are held and answered afterwards, and a clicker is told to try again", async () => {
    const { alice, logs, whispered, clickApprove, expectRecovery } = await stageOn("discord");
    await clickApprove();
    await whispered(alice, "try again");
    expect(logs.map(({ msg }) => msg)).toContain("Holding a Discord message to retry it");

    await expectRecovery();
  });
});
