import { describe, expect, it } from "vitest";
import { calls, stage, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

describe("the second of two cards, approved first", () => {
  async function approveSecond(overrides = {}) {
    const refund = refundTool(overrides);
    const scene = await stage({ tools: [refund] });
    scene.script(calls(["refund", { order: 1 }], ["refund", { order: 2 }]), "Noted.", "Noted.");
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund both");
    const second = await scene.card(thread, "Approve", "**Order:** 2");
    await scene.chat.click(scene.alice, second, "Approve");
    await scene.see(thread, "It runs after the steps before it.");
    const endsIn = (ending: string) =>
      until(() => {
        const { text } = scene.chat.messages(thread).find(({ id }) => id === second.id);
        expect(text.slice(text.indexOf("Approved by"))).toBe(`Approved by <@${scene.alice}>.${ending}`);
      });
    return { ...scene, refund, thread, endsIn };
  }

  it("says that it did not run, after a new message", async () => {
    const scene = await approveSecond();
    await scene.chat.say(scene.alice, scene.thread, "thanks");
    await scene.endsIn(" Not run: a new message came first.");
    expect(scene.refund.runs).toEqual([]);
  });

  it("says that it was cancelled, after a stop", async () => {
    const scene = await approveSecond();
    await scene.chat.say(scene.alice, scene.thread, "stop");
    await scene.endsIn(` Cancelled by <@${scene.alice}>.`);
  });

  it.each([
    ["ran", () => "done", " Done."],
    [
      "failed",
      () => Promise.reject(Object.assign(new Error("No."), { name: "ToolError" })),
      " It failed: No.",
    ],
  ])("no longer says that it waits, once it %s", async (_, execute, ending) => {
    const scene = await approveSecond({ execute });
    await scene.chat.click(scene.alice, await scene.card(scene.thread, "Approve", "**Order:** 1"), "Approve");
    await scene.endsIn(ending);
    expect(scene.refund.runs).toHaveLength(2);
  });
});
