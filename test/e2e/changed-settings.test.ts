import { describe, expect, it } from "vitest";
import { type Cast, call, calls, PLATFORMS, stage, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

const policy = (approval: (cast: Cast) => string) => (cast: Cast) =>
  `tools:\n  refund:\n    approval: ${approval(cast)}`;
const TWO_LEADS = policy(({ leads }) => `{approvers: [${leads}], quorum: 2}`);

async function cardUnder(yaml: string | ((cast: Cast) => string), platform: "slack" | "discord" = "slack") {
  const refund = refundTool();
  const scene = await stage({ platform, tools: [refund], yaml });
  scene.script(call("refund", { order: 7 }), "Finished.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  return { ...scene, refund, thread, shown: await scene.card(thread) };
}

describe("a card whose policy changes under it", () => {
  it.each([
    ["the requester's approval", ""],
    ["none", policy(() => "never")],
    ["one lead's", policy(({ leads }) => `{approvers: [${leads}]}`)],
  ])("still needs the two approvals that it names, when the settings ask for %s", async (_, yaml) => {
    const { chat, alice, bob, carol, shown, thread, refund, ...scene } = await cardUnder(TWO_LEADS);
    expect(shown.text).toContain("Needs 2 approvals");
    await scene.restart({ yaml });

    await chat.click(alice, shown, "Approve");
    await chat.click(bob, shown, "Approve");
    await scene.see(thread, `1 of 2 so far: <@${bob}>`);
    expect(refund.runs).toEqual([]);
    await chat.click(carol, shown, "Approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(1);
  });

  it("needs a stricter one too, says so, and keeps to that on a replica with the old settings", async () => {
    const { chat, alice, bob, carol, shown, thread, refund, ...scene } = await cardUnder("");
    await scene.restart({ yaml: TWO_LEADS });
    await chat.click(alice, shown, "Approve");
    await scene.see(thread, /The policy has changed.*Met: Confirmed by.*Still open: Needs 2 approvals/s);

    await scene.restart({ yaml: "" });
    await chat.click(alice, shown, "Approve");
    await chat.click(bob, shown, "Approve");
    await scene.see(thread, "1 of 2 so far");
    expect(refund.runs).toEqual([]);
    await chat.click(carol, shown, "Approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(1);
  });

  it("drops the vote of someone who has since been blocked", async () => {
    const { chat, bob, carol, shown, thread, refund, ...scene } = await cardUnder(TWO_LEADS);
    await chat.click(bob, shown, "Approve");
    await scene.see(thread, "1 of 2");
    await scene.restart({ yaml: (cast) => `${TWO_LEADS(cast)}\naccess: {block: {people: [${bob}]}}` });
    await chat.click(carol, shown, "Approve");
    await scene.see(thread, `1 of 2 so far: <@${carol}>`);
    expect(refund.runs).toEqual([]);
  });

  it("asks again for a call that was approved, and had yet to run when the policy grew", async () => {
    const refund = refundTool();
    const scene = await stage({ tools: [refund] });
    const { chat, alice } = scene;
    scene.script(calls(["refund", { order: 1 }], ["refund", { order: 2, amount: 500 }]), "Finished.");
    const thread = await chat.mention(alice, scene.support, "refund both");
    await chat.click(alice, await scene.card(thread, "Approve", "**Order:** 2"), "Approve");
    await scene.see(thread, "It runs after the steps before it.");

    await scene.restart({ yaml: policy(({ bob }) => `[{when: {amount: {gt: 100}}, approvers: [${bob}]}]`) });
    await chat.click(alice, await scene.card(thread, "Approve", "**Order:** 1"), "Approve");
    await scene.see(thread, "Not run: its policy has changed");
    const again = await scene.card(thread, "Approve", "**Order:** 2");
    await until(() => expect(refund.runs).toMatchObject([{ order: 1 }]));
    await chat.click(scene.bob, again, "Approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(2);
  });
});

describe.each(PLATFORMS)("a card whose request has lost access, on %s", (platform) => {
  const approval = policy(({ bob }) => `{approvers: [${bob}]}`);

  it.each<[string, (cast: Cast, group: string) => string, string]>([
    ["its requester is blocked", ({ alice }) => `block: {people: [${alice}]}`, "don't have access"],
    ["a group of theirs is", (_, group) => `block: {people: [${group}]}`, "don't have access"],
    ["they are no longer allowed", ({ leads }) => `allow: {people: [${leads}]}`, "don't have access"],
    ["its channel is blocked", () => "block: {channels: [support]}", "not switched on here"],
  ])("is refused when %s", async (_, access, reason) => {
    const { chat, shown, thread, refund, ...scene } = await cardUnder(approval, platform);
    const group = chat.setGroup("leavers", [scene.alice]);
    await scene.restart({ yaml: (cast) => `${approval(cast)}\naccess: {${access(cast, group)}}` });
    await chat.click(scene.bob, shown, "Approve");
    await scene.see(thread, reason);
    expect(await scene.see(thread, "Refused:")).toMatchObject({ id: shown.id, buttons: [] });
    expect(refund.runs).toEqual([]);
  });

  it("is refused just before the write, too", async () => {
    const { chat, thread, refund, ...scene } = await cardUnder(approval, platform);
    await scene.restart({ yaml: (cast) => `${approval(cast)}\naccess: {block: {people: [${cast.alice}]}}` });
    await chat.say(scene.bob, thread, "approve", { mention: true });
    await scene.see(thread, `Approved by <@${scene.bob}>. Refused:`);
    expect(refund.runs).toEqual([]);
  });

  it("runs when a new list allows its requester by a group", async () => {
    const { chat, shown, thread, refund, ...scene } = await cardUnder(approval, platform);
    const group = chat.setGroup("staff", [scene.alice, scene.bob]);
    await scene.restart({ yaml: (cast) => `${approval(cast)}\naccess: {allow: {people: [${group}]}}` });
    await chat.click(scene.bob, shown, "Approve");
    await scene.see(thread, "Finished.");
    expect(refund.runs).toHaveLength(1);
  });
});
