import { describe, expect, it } from "vitest";
import { ToolError } from "../../../src/index.js";
import { LEADS, openDesk, refundOf, skipAhead } from "../../support/desk.js";
import { refundTool } from "../../support/tools.js";

const approval = { approvers: [LEADS] };

describe("with a subject", () => {
  const settings = { subject: ["order"], approval };

  it("anyone else is pointed to the card, and another channel learns neither who nor what", async () => {
    const { alice, bob, dan, waiting } = await openDesk(settings);
    await alice.say("run refund order=7 amount=69", { channel: "support" });
    const [here] = await dan.say("run refund order=7 amount=1", { channel: "support" });
    expect(here.text).toContain("waits for a decision here, requested by Alice");
    const [elsewhere] = await dan.say("run refund order=7 amount=1", { channel: "sales" });
    expect(elsewhere.text).toContain("waits for a decision in <#support>, requested on");
    expect(elsewhere.text).not.toMatch(/Alice|69/);
    expect(waiting()).toHaveLength(1);

    await bob.press("Deny");
    await dan.say("run refund order=7 amount=1", { channel: "sales" });
    expect(waiting()).toMatchObject([{ channel: "sales" }]);
  });

  it("other subjects wait side by side, and asking the same again keeps the votes", async () => {
    const { alice, bob, card, waiting } = await openDesk({
      ...settings,
      approval: { ...approval, quorum: 2 },
    });
    await alice.say("run refund order=7");
    await bob.press("Approve");
    await alice.say("run refund order=7");
    await alice.say("run refund order=8");
    expect(waiting()).toHaveLength(2);
    expect(card("order: 7").text).toContain("1 of 2 so far");
    expect(card("order: 8").text).not.toContain("Warning");
  });

  it("a write that needs no approval waits for none, but is not run beside a card", async () => {
    const rules = [{ when: { amount: { lte: 5 } }, approval: "never" }, approval];
    const { alice, dan, refund, waiting } = await openDesk({ subject: ["order"], approval: rules });
    await alice.say("run refund order=7 amount=50");
    await dan.say("run refund order=7 amount=5");
    expect(refund.runs).toEqual([]);
    await alice.say("run refund order=7 amount=4");
    expect(refund.runs).toMatchObject([{ amount: 4 }]);
    expect(waiting()).toEqual([]);
  });

  it("a card warns that a call for the same thing has run", async () => {
    const { alice, bob, dan, card } = await openDesk(settings);
    await alice.say("run refund order=7 amount=30");
    await bob.press("Approve");
    await dan.say("run refund order=7 amount=40", { channel: "sales" });
    card("a call for the same thing already ran on");
  });

  it("an unknown outcome holds it until someone settles that", async () => {
    const refund = refundTool({
      subject: ({ order }) => order,
      execute: () => Promise.reject(new Error("Lost.")),
    });
    const { alice, waiting } = await openDesk({}, { refund });
    await alice.say("run refund order=7");
    await alice.press("Approve");
    await alice.say("run refund order=7 amount=1");
    expect(waiting()).toEqual([]);
    await alice.press("Give up");
    await alice.say("run refund order=7 amount=1");
    expect(waiting()).toHaveLength(1);
  });
});

describe("with no subject", () => {
  it("a card names its requester's earlier one for as long as that waits", async () => {
    const { alice, bob, dan, card } = await openDesk({ approval });
    await alice.say("run refund order=7 amount=69");
    await alice.say("run refund order=7 amount=100");
    await dan.say("run refund order=7 amount=3");
    expect(card("amount: 100").text).toContain("still waits: refund (order: 7, amount: 69)");
    expect(card("\namount: 3").text).not.toContain("Warning");
    await bob.press("Deny", { card: card("\namount: 69") });
    expect(card("amount: 100").text).not.toContain("Warning");
  });

  it.each([
    [69, 100],
    [100, 69],
  ])("once the card for %i has run, that for %i says so and needs fresh votes", async (first, second) => {
    const { alice, bob, carol, refund, card } = await openDesk({ approval: { ...approval, quorum: 2 } });
    await alice.say("run refund order=7 amount=69");
    await alice.say("run refund order=7 amount=100");
    await bob.press("Approve", { card: card(`\namount: ${second}`) });
    const halfSigned = card("so far");
    for (const lead of [bob, carol]) await lead.press("Approve", { card: card(`\namount: ${first}`) });

    await carol.press("Approve", { card: halfSigned });
    expect(card(`has already run: refund (order: 7, amount: ${first})`).text).not.toContain("so far");
    expect(refund.runs).toMatchObject([{ amount: first }]);
  });

  it("a correction that comes just too late says what ran", async () => {
    const { alice, bob, card } = await openDesk({ approval });
    await alice.say("run refund order=7 amount=69");
    await bob.press("Approve");
    await alice.say("run refund order=7 amount=100");
    card("has already run: refund (order: 7, amount: 69)");
  });

  it("a long queue is warned once, and then only near the call that ran", async () => {
    const { alice, bob, waiting } = await openDesk({ approval });
    for (let order = 1; order <= 12; order++) await alice.say(`run refund order=${order}`);
    const changedBy = async () =>
      (await bob.press("Approve", { card: waiting()[0] })).filter(({ buttons }) => buttons.length > 0);
    expect(await changedBy()).toHaveLength(11);
    expect((await changedBy()).length).toBeLessThanOrEqual(4);
    for (const { text } of waiting()) expect(text).toContain("has already run");
  });

  it("an unsigned card is renewed where it stands, and a typed vote still reaches it", async () => {
    const { alice, bob, chat, refund, card } = await openDesk({ approval });
    await alice.say("run refund order=7");
    await alice.say("run refund order=8");
    const unwarned = card("order: 8\n");
    await bob.press("Approve", { card: card("order: 7\n") });
    expect(chat.messages.filter(({ kind }) => kind === "approval")).toHaveLength(2);
    expect((await bob.press("Approve", { card: unwarned }))[0].text).toContain("It still waits");
    expect(refund.runs).toHaveLength(1);
    await bob.say("approve");
    expect(refund.runs).toHaveLength(2);
  });
});

describe("an identical call", () => {
  it("is warned of for a day, and another channel is told only that and when", async () => {
    const { alice, dan, card } = await openDesk({
      approval: [{ when: { amount: { gt: 0 } }, approval: "always" }],
    });
    await alice.say("run refund order=7 amount=5");
    await dan.say("run refund amount=5 order=7", { channel: "sales" });
    expect(card("<@Dan>").text).toMatch(
      /an identical call was already waiting, requested on \d+ \w+, \d\d:\d\d/,
    );
    await dan.press("Deny", { card: card("<@Dan>") });
    await alice.press("Approve");
    await dan.say("run refund order=7 amount=5", { thread: "2" });
    card("an identical call already ran for Alice on");
    await dan.press("Deny");
    skipAhead(25 * 3_600_000);
    await dan.say("run refund order=7 amount=5");
    expect(card().text).not.toContain("identical");
  });

  it("that runs after a card was posted brings that card back, warned", async () => {
    const { alice, dan, refund, card } = await openDesk({});
    await alice.say("run refund order=7");
    await dan.say("run refund order=7", { channel: "sales" });
    await dan.press("Approve", { card: card("<@Dan>") });
    await alice.press("Approve");
    expect(refund.runs).toHaveLength(1);
    card("an identical call already ran");
    await alice.press("Approve");
    expect(refund.runs).toHaveLength(2);
  });

  it("that failed is no repeat", async () => {
    const refund = refundTool({ execute: () => Promise.reject(new ToolError("No.")) });
    const { alice, card } = await openDesk({}, { refund });
    await alice.say("run refund order=7");
    await alice.press("Approve");
    await alice.say("run refund order=7");
    expect(card().text).not.toContain("identical");
  });

  it.each([
    ["one reply", [[refundOf(7, 5), refundOf(7, 5)]]],
    ["two replies", [refundOf(7, 5), refundOf(7, 5)]],
  ])("in %s of one request asks, even under approval: never", async (_, calls) => {
    const { alice, refund, card } = await openDesk(
      { approval: "never" },
      { replies: [...calls, "Done.", refundOf(7, 5), "Done."] },
    );
    await alice.say("refund it");
    card("an identical call came earlier in this request");
    expect(refund.runs).toHaveLength(1);
    await alice.press("Approve");
    await alice.say("and again");
    expect(refund.runs).toHaveLength(3);
  });
});

describe("withdraw", () => {
  const offered = (request) => request.tools.some(({ name }) => name === "withdraw");

  it("takes back the requester's card, and is offered to nobody else", async () => {
    const replies = [refundOf(7, 69), { tool: "withdraw" }, "No.", [{ tool: "withdraw" }, refundOf(7, 100)]];
    const { alice, dan, card, screen, model, read } = await openDesk({ approval }, { replies });
    await alice.say("refund 69");
    await dan.say("cancel Alice's refund");
    card("amount: 69");
    await alice.say("make it 100");
    expect(read()).toMatch(/corrects or cancels it, first call withdraw with the id \w{14}-1/);
    expect(card("amount: 100").text).not.toContain("Warning");
    expect(screen()).toContain("Withdrawn: <@Alice> took it back.");
    expect(model.requests.map(offered)).toEqual([false, false, false, true]);
  });

  it("needs an id where several wait", async () => {
    const second = ({ messages }) => ({
      tool: "withdraw",
      args: { id: /(\S+) \(refund \(order: 8/.exec(messages.at(-1).text)[1] },
    });
    const replies = [[refundOf(7, 1), refundOf(8, 1)], { tool: "withdraw" }, second, "Dropped."];
    const { alice, card } = await openDesk({ approval }, { replies });
    await alice.say("refund both");
    await alice.say("not 8");
    expect(card().text).toContain("order: 7");
  });
});
