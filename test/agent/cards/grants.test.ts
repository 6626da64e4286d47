import { describe, expect, it } from "vitest";
import { LEADS, openDesk, skipAhead } from "../../support/desk.js";

const ALLOW = "Allow for 1 hour";
const granting = { approvers: [LEADS], grant: "1h" };

async function granted(approval: object = granting) {
  const desk = await openDesk({ approval });
  await desk.alice.say("run refund order=1");
  await desk.bob.press(ALLOW);
  expect(desk.refund.runs).toHaveLength(1);
  return desk;
}

describe("a grant", () => {
  it("covers that requester, in that thread, for that long", async () => {
    const { alice, dan, refund, waiting } = await granted();
    await alice.say("run refund order=2");
    await alice.say("run refund order=3", { thread: "2" });
    await dan.say("run refund order=4");
    skipAhead(3_601_000);
    await alice.say("run refund order=5");
    expect(refund.runs.map(({ order }) => order)).toEqual([1, 2]);
    expect(waiting()).toHaveLength(3);
  });

  it.each([
    ["a bound", { when: { amount: { gt: 100 } } }],
    ["a total", { whenTotal: { of: "amount", within: "1h", gt: 105 } }],
  ])("does not cover a call that a rule with %s decides", async (_, match) => {
    const { alice, card } = await granted([{ ...match, approvers: [LEADS], quorum: 2 }, granting]);
    await alice.say("run refund order=2 amount=101");
    expect(card("Needs 2").buttons).not.toContain(ALLOW);
  });

  it("is for approvers to give, and needs the whole quorum", async () => {
    const { alice, bob, carol, refund, screen } = await openDesk({ approval: { ...granting, quorum: 2 } });
    await alice.say("run refund order=1");
    expect(await alice.press(ALLOW)).toMatchObject([{ onlyFor: "Alice" }]);
    await bob.press(ALLOW);
    await carol.press("Approve");
    expect(screen()).toContain("this call only");
    await alice.say("run refund order=2");
    expect(refund.runs).toHaveLength(1);
    for (const lead of [bob, carol]) await lead.press(ALLOW);
    await alice.say("run refund order=3");
    expect(refund.runs).toHaveLength(3);
  });

  it("is listed and revoked from anywhere, by those with a say", async () => {
    const { alice, carol, dan, refund } = await granted();
    const [{ text }] = await carol.say("approvals", { channel: "dm" });
    const [, command] =
      /`refund` for Alice in <#general>, from Bob, for 60 minutes more: `(revoke g\w+)`/.exec(text);
    expect((await dan.say("approvals"))[0].text).toBe("No card waits for you.");
    expect((await dan.say(command))[0].text).toContain("no such grant");
    await alice.say("run refund order=2");

    expect((await carol.say(command, { channel: "dm" }))[0].text).toContain("Revoked.");
    await alice.say("run refund order=3");
    expect(refund.runs).toHaveLength(2);
    expect((await carol.say("approvals"))[0].text).not.toContain("revoke");
  });

  it("ends with a bare revoke in its thread", async () => {
    const { alice, refund } = await granted();
    await alice.say("revoke");
    await alice.say("run refund order=2");
    expect(refund.runs).toHaveLength(1);
  });
});
