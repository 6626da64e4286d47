import { describe, expect, it } from "vitest";
import { latestAudit } from "../../src/agent/calls/audit.js";
import { ToolError, z } from "../../src/index.js";
import { skipAhead } from "../support/desk.js";
import { allText, call, lastText, PLATFORMS, STORES, stage, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const yaml = ({ leads, ops }) => `
channels: {support: {listen: {app: Pager}}}
tools:
  refund:
    title: Refund {amount} EUR of order {order}
    preview: {tool: lookup, args: {order: "{order}"}}
    subject: [order]
    approval:
      - when: {amount: {gt: 50}}
        approvers: ["${leads}"]
        allowSelf: false
        channel: "${ops}"`;

const order = () =>
  lookupTool({ execute: () => ({ customer: "Ann Lee", total: "120.00", refunds: ["20.00 on 3 May"] }) });

describe.each(PLATFORMS)("a support team on %s", (platform) => {
  const store = STORES.at(-1);

  async function askForRefund(refund = refundTool()) {
    const scene = await stage({ platform, store, yaml, tools: [refund, order()] });
    scene.script(call("refund", { order: 4521, amount: 69.8, note: "Arrived broken" }));
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund 69.80 of order 4521");
    const approvers = { channel: scene.ops };
    return { ...scene, refund, thread, approvers, first: await scene.card(approvers) };
  }

  it("gets a card that can be judged by itself", async () => {
    const { first, alice, support, leads } = await askForRefund();
    const lines = first.text.split("\n");
    expect(lines[0]).toBe("**Refund 69.8 EUR of order 4521**");
    expect(lines[1]).toMatch(
      new RegExp(`^Requested by <@${alice}> in <#${support}> · .refund. · \\[Open the thread\\]\\(https://`),
    );
    expect(first.text).toContain("**Order:** 4521\n**Amount:** 69.8\n**Note:** Arrived broken");
    expect(first.text).toContain("customer: Ann Lee\ntotal: 120.00\nrefunds:\n  - 20.00 on 3 May");
    expect(first.text).toMatch(/Needs 1 approval from \S+, not the requester\. Why: amount is over 50\./);
    expect(first.pings).toContain(leads);
  });

  it("refunds 100 once, when 69.80 is corrected and two leads sign a card each", async () => {
    const { chat, alice, bob, carol, thread, approvers, first, refund, ...scene } = await askForRefund();
    scene.script(call("refund", { order: 4521, amount: 100 }), "Refunded 100.");
    await chat.say(alice, thread, "make it 100 instead");
    const second = await scene.card(approvers, "Approve", "Refund 100 EUR");
    await Promise.all([chat.click(bob, first, "Approve"), chat.click(carol, second, "Approve")]);

    await scene.see(thread, "Refunded 100.");
    await scene.whispered(bob, "no longer open");
    await scene.see(approvers, "Replaced by a newer request: Refund 100 EUR of order 4521.");
    expect(refund.runs).toEqual([{ order: 4521, amount: 100 }]);
  });

  it("sees on the approvers' card that a refund runs, and then that it failed and why", async () => {
    const answered = gate();
    const execute = () =>
      answered.opened.then(() => Promise.reject(new ToolError("HTTP 422: the charge is disputed")));
    const { chat, bob, thread, approvers, first, ...scene } = await askForRefund(refundTool({ execute }));
    scene.script(lastText);
    await chat.click(bob, first, "Approve");
    await scene.see(approvers, `Approved by <@${bob}>. Running…`);
    answered.open();
    const failed = await scene.see(
      approvers,
      `Approved by <@${bob}>. It failed: HTTP 422: the charge is disputed`,
    );
    expect(failed).toMatchObject({ id: first.id, buttons: [] });
    await scene.see(thread, /Approved by Bob .* It failed, and changed nothing/);
  });

  it("asks under the card, and the model reads it as it stands each time", async () => {
    const { chat, bob, first, approvers, ...scene } = await askForRefund();
    const under = chat.threadUnder(first);
    scene.script("It is for Ann.", "Refunded.", (asked) => `Card done: ${allText(asked).includes("Done.")}`);
    await chat.say(bob, under, "who is it for?", { mention: true });
    await scene.see(under, "It is for Ann.");
    await chat.click(bob, first, "Approve");
    await Promise.all([scene.see(approvers, "Done."), scene.see(scene.thread, "Refunded.")]);
    await chat.say(bob, under, "did it work?");
    await scene.see(under, "Card done: true");
  });

  it("rolls back once, when an alert fires twice on two replicas", async () => {
    const finished = gate();
    const schema = z.object({ service: z.string() });
    const rollback = refundTool({
      name: "rollback",
      schema,
      subject: ["service"],
      execute: () => finished.opened,
    });
    const settings = "channels: {ops: {listen: {app: Pager}}}\ntools: {rollback: {approval: never}}";
    const scene = await stage({ platform, store, yaml: settings, tools: [rollback] });
    if (store === "redis") await scene.addReplica();
    scene.ai.respond = (asked) =>
      asked.messages.at(-1).role === "tool" ? "Seen to." : call("rollback", { service: "api" });
    const threads = await Promise.all(
      [1, 2].map(() => scene.chat.appPost("Pager", scene.ops, "FIRING: api errors")),
    );

    await until(() =>
      expect(threads.flatMap(scene.texts).join()).toContain("another `rollback` for the same thing"),
    );
    finished.open();
    for (const thread of threads) await scene.see(thread, "Seen to.");
    expect(rollback.runs).toEqual([{ service: "api" }]);
  });
});

describe("the audit log", () => {
  const records = (scene, count) =>
    until(async () => {
      const found = await latestAudit(scene.store(), { limit: 10 });
      expect(found).toHaveLength(count);
      return found;
    });
  const votesIn = ({ votes }) => votes.map(({ by, vote, version }) => `${by.name} ${vote} ${version}`);
  const pair = ({ leads }) =>
    `tools: {refund: {secrets: [note], approval: {approvers: [${leads}], quorum: 2}}}`;

  it("keeps the votes of a denied and of an expired card", async () => {
    const { chat, alice, bob, carol, ...scene } = await stage({ yaml: pair, tools: [refundTool()] });
    const threads = [];
    for (const order of [1, 2]) {
      threads.push(await chat.mention(alice, scene.support, `run refund order=${order}`));
      await chat.click(bob, await scene.card(threads.at(-1)), "Approve");
      await scene.card(threads.at(-1), "Approve", "1 of 2");
    }
    await chat.click(carol, await scene.card(threads[0]), "Deny with reason…", "Too much");
    await records(scene, 1);
    skipAhead(25 * 3_600_000);
    const [denied, expired] = await records(scene, 2);
    expect(votesIn(denied)).toEqual(["Bob approve 1", "Carol deny 1"]);
    expect(denied).toMatchObject({
      approvers: [],
      votes: [{}, { reason: "Too much" }],
      reasons: ["it makes a change"],
    });
    expect([expired.outcome, ...votesIn(expired)]).toEqual(["expired", "Bob approve 1"]);
  });

  it("keeps both versions of an edit, masked, and who settled an unknown outcome beside who signed", async () => {
    const refund = refundTool({ execute: () => Promise.reject(new Error("Lost.")) });
    const { chat, alice, bob, carol, ...scene } = await stage({ yaml: pair, tools: [refund] });
    const thread = await chat.mention(alice, scene.support, "run refund order=1 note=hush");
    await chat.click(bob, await scene.card(thread), "Approve");
    await chat.click(alice, await scene.card(thread, "Edit…", "1 of 2"), "Edit…", { Amount: "20" });
    const edited = await scene.card(thread, "Approve", "**Amount:** 20");
    for (const lead of [bob, carol]) await chat.click(lead, edited, "Approve");
    await scene.see(thread, "Its outcome was unknown");
    await chat.click(carol, await scene.card(thread, "It ran"), "It ran");

    const [record] = await records(scene, 1);
    expect(votesIn(record).sort()).toEqual([
      "Bob approve 1",
      "Bob approve 2",
      "Carol approve 2",
      "Carol ran 2",
    ]);
    expect(record).toMatchObject({
      arguments: { amount: 20 },
      edits: [{ by: { name: "Alice" }, version: 2, before: { amount: 10, note: "***" } }],
    });
  });

  it("names a grant in each of its calls, and links an undo to its call", async () => {
    const settings =
      "tools: {refund: {approval: {grant: 1h}, undo: {tool: cancel, args: {order: '{order}'}}}, cancel: {approval: never}}";
    const { chat, alice, ...scene } = await stage({
      yaml: settings,
      tools: [refundTool(), refundTool({ name: "cancel" })],
    });
    const thread = await chat.mention(alice, scene.support, "run refund order=1");
    await chat.click(alice, await scene.card(thread), "Allow for 1 hour");
    await records(scene, 1);
    await chat.say(alice, thread, "run refund order=2");
    await chat.click(alice, await scene.card(thread, "Undo", "Allowed by grant"), "Undo");

    const [first, second, undone] = await records(scene, 3);
    expect(first.grant).toMatchObject({ by: [{ name: "Alice" }] });
    expect(second).toMatchObject({ grant: first.grant, approvers: [] });
    expect(undone).toMatchObject({ tool: "cancel", arguments: { order: 2 }, undoes: second.callId });
  });
});
