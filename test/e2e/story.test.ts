import { describe, expect, it } from "vitest";
import { call, lastText, PLATFORMS, STORES, stage } from "../support/scene.js";
import { lookupTool, refundTool } from "../support/tools.js";

const settings = PLATFORMS.flatMap((platform) => STORES.map((store) => ({ platform, store })));

describe.each(settings)("the refund story on $platform with $store", ({ platform, store }) => {
  it.each(["a channel", "a DM"])("in %s", async (where) => {
    const [lookup, refund] = [lookupTool({ execute: () => "Order 4521 came to $80." }), refundTool()];
    const scene = await stage({
      platform,
      store,
      tools: [lookup, refund],
      model: store === "redis" ? "responses" : "chat",
    });
    const { chat, alice, bob, support } = scene;
    const ask = (person: string, text: string) =>
      where === "a DM" ? chat.dm(alice, text) : chat.mention(person, support, text);
    scene.script(
      call("lookup", { order: 4521 }),
      call("ask_user", { question: "Full or partial?", options: ["Full", "Partial"] }),
      (asked) => call("refund", { order: 4521, amount: lastText(asked).includes("Full") ? 80 : 1 }),
      (asked) => `Done: ${lastText(asked)}`,
    );

    const thread = await ask(alice, "refund order 4521");
    const question = await scene.card(thread, "Full", "Full or partial?");
    expect(question.buttons).toEqual(["Full", "Partial", "Other…"]);
    expect(lookup.runs).toEqual([{ order: 4521 }]);
    await chat.click(alice, question, "Full");

    const card = await scene.card(thread);
    for (const shown of ["refund", "**Order:** 4521", "**Amount:** 80", alice])
      expect(card.text).toContain(shown);
    expect(refund.runs).toEqual([]);
    await chat.click(alice, card, "Approve");
    await scene.see(thread, 'Done: refunded {"order":4521,"amount":80}');
    await scene.see(thread, `Approved by <@${alice}>`);
    expect(refund.runs).toEqual([{ order: 4521, amount: 80 }]);
    await expect.poll(() => chat.messages(thread).flatMap(({ buttons }) => buttons)).toEqual([]);
    expect(chat.messages(thread)).toHaveLength(3);

    // The next day, after a deployment.
    await scene.restart();
    scene.script((asked) => {
      const knows = asked.messages.some(({ text }) => /refunded.*4521.*80/.test(text));
      return knows ? "It was refunded in full." : "No idea.";
    });
    await scene.see(await ask(bob, "what happened to 4521?"), "It was refunded in full.");
  });
});
