import { describe, expect, it } from "vitest";
import { type Cast, call, PLATFORMS, stage, until } from "../support/scene.js";
import { gate, refundTool } from "../support/tools.js";

const policy = (approval: string) => `tools:\n  refund:\n    approval: ${approval}`;

async function stageRefund<Platform extends "slack" | "discord">(
  platform: Platform,
  approval: (cast: Cast) => string,
  amount = 10,
) {
  const refund = refundTool();
  const scene = await stage({ platform, tools: [refund], yaml: (cast) => policy(approval(cast)) });
  scene.script(call("refund", { order: 7, amount }), "Finished.");
  const ask = (person = scene.alice) => scene.chat.mention(person, scene.support, "refund 7");
  return { ...scene, refund, ask };
}

describe.each(PLATFORMS)("approval policy on %s", (platform) => {
  it("needs a quorum of a group, mentions it, and shows the votes", async () => {
    const scene = await stageRefund(platform, ({ leads }) => `{approvers: [${leads}], quorum: 2}`);
    const { chat, alice, bob, carol } = scene;
    const thread = await scene.ask();
    const card = await scene.card(thread);
    expect(card.pings).toContain(scene.leads);

    await chat.click(alice, card, "Approve");
    await scene.whispered(alice, "aren't one of this request's approvers");
    await chat.click(bob, card, "Approve");
    await scene.see(thread, `1 of 2 so far: <@${bob}>`);
    await chat.click(bob, card, "Approve");
    await scene.whispered(bob, "already counted");
    expect(scene.refund.runs).toEqual([]);

    await chat.click(carol, card, "Approve");
    await scene.see(thread, `Approved by <@${bob}>, <@${carol}>`);
    await scene.see(thread, "Finished.");
    expect(scene.refund.runs).toHaveLength(1);
  });

  it("checks membership when the click arrives, for earlier voters too", async () => {
    const scene = await stageRefund(platform, ({ leads }) => `{approvers: [${leads}], quorum: 2}`);
    const { chat, bob, carol } = scene;
    const thread = await scene.ask();
    const card = await scene.card(thread);
    await chat.click(bob, card, "Approve");
    await scene.see(thread, "1 of 2");
    chat.setGroup("leads", [carol]);
    await chat.click(carol, card, "Approve");
    await scene.see(thread, `1 of 2 so far: <@${carol}>`);
    expect(scene.refund.runs).toEqual([]);
  });

  it("routes a request made in a DM to the approvers' channel", async () => {
    const scene = await stageRefund(platform, ({ leads, ops }) => `{approvers: [${leads}], channel: ${ops}}`);
    const { chat, alice, bob, ops } = scene;
    const dm = await chat.dm(alice, "refund 7, and keep this between us");
    const card = await scene.card({ channel: ops });
    await scene.see(dm, "so I've asked in");
    expect(card.text).toContain("in a DM");
    expect(card.text).not.toContain("between us");

    const asked = await chat.mention(bob, scene.support, "approvals");
    await scene.whispered(bob, `refund (order: 7, amount: 10) for <@${alice}> in <#${ops}>`);
    expect(scene.texts(asked).join()).not.toContain("refund");
    await chat.click(bob, card, "Approve");
    await scene.see(dm, "Finished.");
    await scene.see({ channel: ops }, "Approved by");
    await chat.mention(bob, scene.support, "approvals");
    await scene.whispered(bob, "No card waits for you.");
  });

  it("takes a vote typed in the approvers' channel once, however often it is delivered", async () => {
    const scene = await stageRefund(platform, ({ bob, ops }) => `{approvers: [${bob}], channel: ${ops}}`);
    const { chat, bob, ops } = scene;
    const voted = gate();
    const first = await scene.ask();
    await scene.card({ channel: ops });
    scene.script(() => voted.opened.then(() => call("refund", { order: 8, amount: 9000 })), "Finished.");
    await chat.dm(scene.carol, "refund 8");
    await until(() => expect(scene.ai.requests).toHaveLength(2));

    const vote = await chat.mention(bob, ops, "approve");
    await scene.see(first, "Finished.");
    voted.open();
    const second = await scene.card({ channel: ops }, "Approve", "9000");
    await chat.repeatLastEvent();
    await scene.status(bob, vote);
    scene.script("Denied.");
    await chat.click(bob, second, "Deny");
    await scene.see({ channel: ops }, "Denied by");
    expect(scene.refund.runs).toEqual([{ order: 7, amount: 10 }]);
    expect(scene.texts(vote)).toEqual([expect.stringContaining("Store:")]);
  });
});

it("takes a Discord reply to a card in the approvers' channel as a vote", async () => {
  const scene = await stageRefund("discord", ({ bob, ops }) => `{approvers: [${bob}], channel: ${ops}}`);
  const thread = await scene.ask();
  const card = await scene.card({ channel: scene.ops });
  await scene.status(scene.alice, thread);
  scene.chat.write(scene.bob, { channel: scene.ops }, "approve", { replyTo: card.id });
  await scene.see(thread, "Finished.");
  expect(scene.refund.runs).toHaveLength(1);
});

it("says so if the card cannot be posted to the approvers' channel", async () => {
  const scene = await stageRefund("slack", ({ bob, ops }) => `{approvers: [${bob}], channel: ${ops}}`);
  scene.chat.deleteChannel(scene.ops);
  const thread = await scene.ask();
  await scene.see(thread, "I couldn't post the card for `refund` in the approvers' channel");
  expect(await scene.status(scene.alice, thread)).toContain("Nothing is running or waiting");
});

it("refuses self-approval, and an approval from a guest", async () => {
  const scene = await stageRefund("slack", () => "{allowSelf: false}");
  const guest = scene.chat.addPerson("Gus", { guest: true });
  const thread = await scene.ask();
  const card = await scene.card(thread);
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.whispered(scene.alice, "Someone else has to approve");
  await scene.chat.click(guest, card, "Approve");
  await scene.whispered(guest, "didn't count");
  expect(scene.refund.runs).toEqual([]);
  await scene.chat.click(scene.bob, card, "Approve");
  await scene.see(thread, "Finished.");
});

it("ends at one approver's Deny, whatever the votes", async () => {
  const scene = await stageRefund("slack", ({ bob, carol }) => `{approvers: [${bob}, ${carol}], quorum: 2}`);
  const thread = await scene.ask();
  const card = await scene.card(thread);
  await scene.chat.click(scene.bob, card, "Approve");
  await scene.chat.click(scene.carol, card, "Deny");
  await scene.see(thread, "Finished.");
  expect(scene.refund.runs).toEqual([]);
});

it("keeps a card that awaits others when the requester talks on, until they cancel it", async () => {
  const scene = await stageRefund("slack", ({ bob }) => `{approvers: [${bob}]}`);
  const thread = await scene.ask();
  await scene.card(thread);
  await scene.chat.say(scene.alice, thread, "meanwhile, the weather?");
  await scene.see(thread, "Finished.");
  expect(await scene.status(scene.alice, thread)).toContain("waiting for approval");
  await scene.chat.say(scene.alice, thread, "stop");
  expect((await scene.see(thread, "Cancelled by")).buttons).toEqual([]);
});

it.each([
  [5, "Finished."],
  [50, "Waiting for"],
  [500, "Needs 2 approvals"],
])("chooses the policy from an amount of %i", async (amount, seen) => {
  const rules = ({ leads }: Cast) =>
    `[{when: {amount: {gt: 100}}, approvers: [${leads}], quorum: 2}, {when: {amount: {lte: 5}}, approval: never}]`;
  const scene = await stageRefund("slack", rules, amount);
  await scene.see(await scene.ask(), seen);
  expect(scene.refund.runs).toHaveLength(amount === 5 ? 1 : 0);
});

it("applies the policy in force when the click arrives", async () => {
  const scene = await stageRefund("slack", () => "always");
  const card = await scene.card(await scene.ask());
  await scene.restart({ yaml: ({ bob }) => policy(`{approvers: [${bob}]}`) });
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.see(card.spot, "Still open: Needs 1 approval");
  expect(scene.refund.runs).toEqual([]);
});

it("does not count a vote while the group cannot be looked up", async () => {
  const scene = await stageRefund("slack", ({ leads }) => `{approvers: [${leads}]}`);
  const card = await scene.card(await scene.ask());
  scene.chat.scopes.delete("usergroups:read");
  await scene.chat.click(scene.bob, card, "Approve");
  await scene.whispered(scene.bob, "couldn't check");
  expect(scene.chat.violations.splice(0)).toEqual([expect.stringContaining("missing_scope")]);
  expect(scene.refund.runs).toEqual([]);
});

it("reminds the approvers once", async () => {
  const scene = await stageRefund("slack", ({ bob }) => `{approvers: [${bob}], expires: 4s}`);
  const thread = await scene.ask();
  expect((await scene.see(thread, "Reminder")).pings).toContain(scene.bob);
  await scene.see(thread, "expired with no decision");
  expect(scene.texts(thread).filter((text) => text.includes("Reminder"))).toHaveLength(1);
});

it("warns when a card in a DM needs people who cannot see it", async () => {
  const scene = await stageRefund("slack", ({ bob }) => `{approvers: [${bob}]}`);
  await scene.see(await scene.chat.dm(scene.alice, "refund 7"), "they can't see this DM");
});

it.each(PLATFORMS)(
  "takes a typed vote under a routed card on %s, but not in another thread of its channel",
  async (platform) => {
    const scene = await stageRefund(platform, ({ bob, ops }) => `{approvers: [${bob}], channel: ${ops}}`);
    const thread = await scene.ask();
    const card = await scene.card({ channel: scene.ops });
    scene.script("Approve what?", "Finished.");
    const elsewhere = await scene.chat.startThread(scene.carol, scene.ops, "lunch at noon?");
    await scene.chat.say(scene.bob, elsewhere, "approve", { mention: true });
    await scene.see(elsewhere, "Approve what?");
    expect(scene.refund.runs).toEqual([]);

    if (platform === "slack") {
      await scene.chat.say(scene.bob, scene.chat.threadUnder(card), "approve", { mention: true });
    } else await scene.chat.mention(scene.bob, scene.ops, "approve");
    await scene.see(thread, "Finished.");
  },
);

it("lists a card that names no approvers only in its own channel", async () => {
  const scene = await stageRefund("slack", () => "{allowSelf: false}");
  await scene.card(await scene.ask());
  await scene.chat.dm(scene.carol, "approvals");
  await scene.whispered(scene.carol, "No card waits for you.");
  await scene.chat.mention(scene.bob, scene.support, "approvals");
  await scene.whispered(scene.bob, "refund (order: 7, amount: 10) for");
});
