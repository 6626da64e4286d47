import { describe, expect, test } from "vitest";
import { z } from "../../src/index.js";
import { allText, type Cast, call, PLATFORMS, stage, until } from "../support/scene.js";
import { lookupTool, refundTool } from "../support/tools.js";

const routed = ({ leads, ops }: Cast) => `
tools:
  refund:
    title: Refund {amount} EUR of order {order}
    approval: { approvers: ["${leads}"], channel: "${ops}" }`;

const lines = (count: number, word: string) =>
  Array.from({ length: count }, (_, index) => `${word} ${index}: *a* | <b> ||c|| #d`).join("\n");

describe.each(PLATFORMS)("%s", (platform) => {
  test("an edit in the form changes text, an enum and a boolean, and only the new version runs", async () => {
    const refund = refundTool({
      schema: z.object({
        order: z.number(),
        amount: z.number(),
        method: z.enum(["card", "credit"]).optional(),
        tellCustomer: z.boolean(),
        note: z.string().optional(),
      }),
    });
    const { chat, alice, bob, support, ops, ...scene } = await stage({
      platform,
      tools: [refund],
      yaml: routed,
    });
    const args = { order: 1, amount: 69.8, method: "card", tellCustomer: false, note: "Late.\n<b> & *c*" };
    scene.script(call("refund", args), "Refunded.");
    const thread = await chat.mention(alice, support, "refund");
    const edit = async (text: string, typed: Record<string, string>) =>
      chat.click(bob, await scene.card({ channel: ops }, "Edit…", text), "Edit…", typed);

    await edit("Refund 69.8", { Amount: "lots" });
    await scene.whispered(bob, /not taken.*amount: lots/s);
    expect(chat.lastForm()).toMatchObject([
      { label: "Order", value: "1", optional: false, multiline: false },
      { label: "Amount", value: "69.8", optional: false },
      { label: "Method", value: "card", optional: true, options: ["card", "credit"] },
      { label: "Tell customer", value: "false", optional: false, options: ["true", "false"] },
      { label: "Note", value: args.note, optional: true, multiline: true },
    ]);
    await edit("Refund 69.8", { Amount: "30", Method: "", "Tell customer": "true" });
    await edit("Refund 30", { Amount: "31", Method: "credit" });
    await chat.click(bob, await scene.card({ channel: ops }, "Approve", "Refund 31"), "Approve");
    await scene.see(thread, "Refunded.");
    expect(refund.runs).toEqual([{ ...args, amount: 31, method: "credit", tellCustomer: true }]);
    expect(scene.texts({ channel: ops }).map((text) => text.includes("Method:"))).toEqual([
      true,
      false,
      true,
    ]);
  });

  test("each of 8 arguments can be changed", async () => {
    const args = { a: "1", b: "2", c: "3", d: "4", e: "5", f: "6", g: "7", postCode: "8" };
    const schema = z.object(Object.fromEntries(Object.keys(args).map((key) => [key, z.string().optional()])));
    const refund = refundTool({ schema });
    const { chat, alice, support, ...scene } = await stage({ platform, tools: [refund] });
    scene.script(call("refund", args), "Refunded.");
    const thread = await chat.mention(alice, support, "refund");
    const changes = 'Changes, such as amount=30 note="two words"';
    const rest =
      platform === "slack" ? { "Post code": "N1 9GU", E: "" } : { [changes]: 'postCode="N1 9GU" e=' };

    await chat.click(alice, await scene.card(thread), "Edit…", { A: "007" });
    expect(chat.lastForm().at(-1)).toMatchObject(
      platform === "slack" ? { label: "Post code" } : { optional: true, hint: "For e, f, g, postCode" },
    );
    await chat.click(alice, await scene.card(thread, "Edit…", "007"), "Edit…", rest);
    await chat.click(alice, await scene.card(thread, "Approve", "N1 9GU"), "Approve");
    await scene.see(thread, "Refunded.");
    expect(refund.runs).toEqual([{ ...args, a: "007", e: undefined, postCode: "N1 9GU" }]);
  });

  test("a routed card links to its thread, names its approvers, and names people without pinging them", async () => {
    const refund = refundTool({ schema: z.looseObject({}) });
    const { chat, alice, leads, support, ops, ...scene } = await stage({
      platform,
      tools: [refund],
      yaml: routed,
    });
    const [dave, secret] = [chat.addPerson("Dave"), chat.addChannel("layoffs")];
    chat.restrictChannel(secret, [alice]);
    const note = `Ask <@${dave}> in <#${support}>`;
    scene.script(call("refund", { order: 1, amount: 5, owner: dave, note, copyTo: secret }));
    const { thread = "" } = await chat.mention(alice, support, "refund");
    const { text, pings } = await scene.card({ channel: ops });

    const link =
      platform === "slack"
        ? `https://acme.slack.com/archives/${support}/p${thread.replace(".", "")}`
        : `https://discord.com/channels/${chat.workspace}/${thread}`;
    expect(text).toContain(`[Open the thread](${link})`);
    expect(text).toContain(`**Owner:** @Dave (\`${dave}\`)`);
    expect(text).toContain("Ask @Dave in #support");
    expect(text).not.toContain("layoffs");
    expect(text).toContain(`from ${platform === "slack" ? "@leads" : `<@&${leads}>`}`);
    expect(text.split(leads)).toHaveLength(2);
    // Slack has no mention that does not notify.
    expect(pings).toEqual(platform === "slack" ? [alice, leads] : [leads]);
  });

  test("a question under a card gets that card as it now reads, and no other", async () => {
    const { chat, ai, alice, bob, support, ops, ...scene } = await stage({
      platform,
      tools: [refundTool()],
      yaml: routed,
    });
    const post = async (order: number) => {
      scene.script(call("refund", { order, amount: 5 }));
      const thread = await chat.mention(alice, support, "refund");
      return { thread, card: await scene.card({ channel: ops }, "Approve", `order ${order}`) };
    };
    const contextOf = async (ask: () => unknown) => {
      const before = ai.requests.length;
      scene.script("Because.");
      await ask();
      await until(() => expect(ai.requests).toHaveLength(before + 1));
      return allText(ai.requests.at(-1));
    };
    const [open, finished] = [await post(111), await post(222)];
    scene.script("Refunded.");
    await chat.click(bob, finished.card, "Approve");
    await scene.see(finished.thread, "Refunded.");
    await scene.see({ channel: ops }, "Done.");

    for (const [{ card }, wanted, other] of [
      [open, /order 111.*Requested by @Alice.*Amount:\W+5.*Needs 1 approval from @leads/s, "order 222"],
      [finished, /order 222.*Approved by @Bob.*Done\./s, "order 111"],
    ] as const) {
      const ways: (() => unknown)[] = [
        () => chat.say(bob, chat.threadUnder(card), "why?", { mention: true }),
      ];
      if (chat.platform === "discord")
        ways.push(() => chat.write(bob, card.spot, "why?", { replyTo: card.id }));
      for (const ask of ways) {
        const context = await contextOf(ask);
        expect(context).toMatch(wanted);
        expect(context).not.toContain(other);
      }
    }
  });

  test("a long card is whole, keeps its messages when decided, and is context from first to last", async () => {
    const [note, preview] = [lines(400, "note"), lines(40, "row")];
    const { chat, ai, alice, bob, support, ops, ...scene } = await stage({
      platform,
      tools: [refundTool(), lookupTool({ execute: () => preview })],
      yaml: (cast) => `${routed(cast)}\n    preview: { tool: lookup, args: { order: "{order}" } }`,
    });
    scene.script(call("refund", { order: 1, amount: 5, note }), "Refunded.", "Because.");
    const thread = await chat.mention(alice, support, "refund");
    const card = await scene.card({ channel: ops });
    const before = chat.messages({ channel: ops });
    const shown = before.flatMap(({ text }) => text.match(/^(?:note|row) .*/gm) ?? []);
    expect(shown.join("\n")).toBe(`${note}\n${preview}`);
    expect(before.length).toBeGreaterThan(1);
    expect(before.filter(({ buttons }) => buttons.length > 0).map(({ id }) => id)).toEqual([
      before.at(-1)?.id,
    ]);

    await chat.click(bob, card, "Approve");
    await scene.see(thread, "Refunded.");
    expect((await scene.see({ channel: ops }, "Done.")).id).toBe(card.id);
    expect(scene.texts({ channel: ops }).slice(0, -1)).toEqual(before.slice(0, -1).map(({ text }) => text));

    await chat.say(bob, chat.threadUnder(card), "why?", { mention: true });
    await scene.see(chat.threadUnder(card), "Because.");
    expect(allText(ai.requests.at(-1))).toMatch(/Refund 5 EUR.*row 39.*Done\./s);
  });
});
