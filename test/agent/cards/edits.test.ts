import { describe, expect, it } from "vitest";
import { z } from "../../../src/index.js";
import { LEADS, openDesk, refundOf } from "../../support/desk.js";
import { refundTool } from "../../support/tools.js";

const pair = { approvers: [LEADS], quorum: 2 };

describe("an edit", () => {
  it("drops the votes, and the model learns of both versions and of who signed", async () => {
    const { alice, bob, carol, refund, card, read } = await openDesk(
      { approval: pair },
      { replies: [refundOf(7, 80), "Done."] },
    );
    await alice.say("refund 80");
    await bob.press("Approve");
    const signed = card("1 of 2 so far");
    await alice.press("Edit…", { text: "amount=800" });
    expect(card("Amount was 80").text).not.toContain("so far");
    await carol.press("Approve", { card: signed });
    await carol.press("Approve");
    expect(refund.runs).toEqual([]);
    await bob.press("Approve");
    expect(refund.runs).toEqual([{ order: 7, amount: 800 }]);
    expect(read()).toContain(
      'Alice <@Alice> edited its arguments from {"order":7,"amount":80} to {"order":7,"amount":800}. Approved by Carol <@Carol> and Bob <@Bob>.',
    );
  });

  it("meets the policy afresh, and never runs without a card", async () => {
    const approval = [
      { when: { amount: { lte: 5 } }, approval: "never" },
      { when: { amount: { gt: 100 } }, ...pair },
    ];
    const { alice, refund, card } = await openDesk({ approval });
    await alice.say("run refund order=7 amount=50");
    await alice.press("Edit…", { text: "amount=500" });
    card(`Needs 2 approvals from <@${LEADS}>. Why: amount is over 100.`);
    await alice.press("Edit…", { text: "amount=5" });
    card("Waiting for <@Alice>.");
    expect(refund.runs).toEqual([]);
  });

  it("bars whoever edited any version from signing, under allowSelf: false", async () => {
    const { alice, bob, carol, refund } = await openDesk({
      approval: { approvers: [LEADS], allowSelf: false },
    });
    await alice.say("run refund order=7");
    await bob.press("Edit…", { text: "amount=900" });
    await alice.press("Edit…", { text: "note=late" });
    expect(await bob.press("Approve")).toMatchObject([
      { text: "Someone else has to approve what you edited." },
    ]);
    await carol.press("Approve");
    expect(refund.runs).toEqual([{ order: 7, amount: 900, note: "late" }]);
  });

  it.each([
    ["dan", "amount=1", "Only its requester or one of its approvers"],
    ["alice", "amount=lots", /amount: Invalid input.*You wrote:.*amount=lots/s],
    ["alice", "amont=1", 'there is no "amont"'],
    ["alice", "make it 5", "key=value"],
    ["alice", "amount=10", "changed nothing"],
  ])("by %s of %s leaves the card and its votes", async (who, text, why) => {
    const desk = await openDesk({ approval: pair });
    await desk.alice.say("run refund order=7");
    await desk.bob.press("Approve");
    const before = desk.card();
    expect(await desk[who].press("Edit…", { text })).toMatchObject([
      { text: expect.stringMatching(why), onlyFor: desk[who].id },
    ]);
    expect(desk.card()).toEqual(before);
  });

  it("is refused if it would leave too few to sign", async () => {
    const approvers = ["U012AB3CD", "U098ZY7XW"];
    const { chat, alice, card } = await openDesk({ approval: { approvers, quorum: 2, allowSelf: false } });
    await alice.say("run refund order=7");
    const [told] = await chat.person("Lyn", { id: approvers[0] }).press("Edit…", { text: "amount=5" });
    expect(told.text).toContain("too few approvers");
    card("amount: 10");
  });

  it("does not convert an untouched value a second time", async () => {
    const schema = z.object({
      amount: z.number().transform((euros) => euros * 100),
      note: z.string().optional(),
    });
    const { alice, refund } = await openDesk({}, { refund: refundTool({ schema }) });
    await alice.say("run refund amount=3");
    await alice.press("Edit…", { text: "note=late" });
    await alice.press("Approve");
    expect(refund.runs).toEqual([{ amount: 300, note: "late" }]);
  });

  it("frees the old subject, and is taken back if the new one is held", async () => {
    const { alice, dan, card, waiting } = await openDesk({ subject: ["order"] });
    await alice.say("run refund order=1");
    await alice.press("Edit…", { text: "order=2" });
    await dan.say("run refund order=1", { thread: "2" });
    await alice.press("Edit…", { card: card("order: 2"), text: "order=1" });
    expect(card("order: 2").text).toContain("Alice's edit was not taken");
    expect(waiting()).toHaveLength(2);
  });
});
