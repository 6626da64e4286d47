import { describe, expect, it } from "vitest";
import { call, PLATFORMS, stage } from "../support/scene.js";
import { gate, refundTool } from "../support/tools.js";

describe.each(PLATFORMS)("a vote typed on %s while the platform is still posting the card", (platform) => {
  it.each(["approve", "deny"])("does not count: %s", async (word) => {
    const refund = refundTool();
    const scene = await stage({ platform, tools: [refund] });
    const { chat, alice } = scene;
    const [posting, posted] = [gate(), gate()];
    chat.beforePost = (body) => body.includes("987654") && Promise.all([posting.open(), posted.opened]);
    scene.script(call("refund", { order: 1 }), call("refund", { order: 2, amount: 987654 }), "Both paid.");
    const thread = await chat.mention(alice, scene.support, "refund both");
    await chat.click(alice, await scene.card(thread), "Approve");

    await posting.opened;
    await chat.say(alice, thread, word);
    posted.open();
    await scene.see(thread, "That came before the card did");
    await scene.card(thread, "Approve", "987654");
    expect(refund.runs).toHaveLength(1);

    await chat.say(alice, thread, "approve");
    await scene.see(thread, "Both paid.");
    expect(refund.runs).toHaveLength(2);
  });
});
