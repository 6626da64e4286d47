import { describe, expect, it } from "vitest";
import { ToolError } from "../../../src/index.js";
import { openDesk, refundOf } from "../../support/desk.js";
import { lookupTool, refundTool } from "../../support/tools.js";

const preview = { tool: "lookup", args: { order: "{order}" } };

describe("a preview", () => {
  it("comes back with the change, and runs once that is signed", async () => {
    let refunded = 0;
    const lookup = lookupTool({
      execute: () => `{"id": 12345678901234567890, "total": 69.80, "refunded": ${refunded}}`,
    });
    const { alice, refund, card } = await openDesk({ preview }, { tools: [lookup] });
    await alice.say("run refund order=7");
    const first = card("id: 12345678901234567890\ntotal: 69.80\nrefunded: 0");

    refunded = 30;
    await alice.press("Approve");
    expect(refund.runs).toEqual([]);
    card("- refunded: 0\n+ refunded: 30");
    expect(await alice.press("Approve", { card: first })).toMatchObject([{ onlyFor: "Alice" }]);
    await alice.press("Approve");
    expect(refund.runs).toHaveLength(1);
    expect(lookup.runs).toEqual(Array(4).fill({ order: 7 }));
  });

  it("is compared whole, though a card shows its start", async () => {
    let end = "a";
    const { alice, refund, card } = await openDesk(
      {},
      { refund: refundTool({ preview: () => "x".repeat(200_000) + end }) },
    );
    await alice.say("run refund order=7");
    expect(card("197,001 more characters").text.length).toBeLessThan(4000);
    end = "b";
    await alice.press("Approve");
    card("a part that is not shown");
    expect(refund.runs).toEqual([]);
  });

  it("says that it failed, and holds the write back only if that changes", async () => {
    let isDown = false;
    const refund = refundTool({
      preview: () => (isDown ? Promise.reject(new ToolError("The shop is down.")) : "Paid"),
    });
    const { alice, card } = await openDesk({}, { refund });
    await alice.say("run refund order=7");
    isDown = true;
    await alice.press("Approve");
    expect(card("The preview failed").text).toContain("The shop is down.");
    expect(refund.runs).toEqual([]);
    await alice.press("Approve");
    expect(refund.runs).toHaveLength(1);
  });

  it("is checked from within the write's own slot", async () => {
    const { alice, refund } = await openDesk(
      { preview },
      { tools: [lookupTool()], limits: { toolConcurrency: 1 } },
    );
    await alice.say("run refund order=7");
    await alice.press("Approve");
    expect(refund.runs).toHaveLength(1);
  });

  it("never reaches the model, and is not run for a call that nobody signs", async () => {
    const lookup = lookupTool({ execute: () => "Ann's secret" });
    const approval = [{ when: { amount: { lte: 5 } }, approval: "never" }];
    const replies = [refundOf(1, 5), refundOf(2, 50), "Done."];
    const { alice, read } = await openDesk({ preview, approval }, { tools: [lookup], replies });
    await alice.say("refund both");
    await alice.press("Approve");
    expect(lookup.runs).toEqual([{ order: 2 }, { order: 2 }]);
    expect(read()).not.toContain("secret");
  });

  it("is checked before a write of unknown outcome runs again", async () => {
    const refund = refundTool({
      preview: () => `Refunds: ${refund.runs.length}`,
      execute: () => Promise.reject(new Error("Lost.")),
    });
    const { alice, chat } = await openDesk({}, { refund });
    await alice.say("run refund order=7");
    await alice.press("Approve");
    expect(chat.cards[0].text).toContain("Preview, from before that try:\nRefunds: 0");
    await alice.press("Run again");
    expect(refund.runs).toHaveLength(1);
    expect(chat.cards).toMatchObject([
      { text: expect.stringContaining("+ Refunds: 1"), buttons: ["It ran", "Run again", "Give up"] },
    ]);
  });
});
