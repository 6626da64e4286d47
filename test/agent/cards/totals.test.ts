import { describe, expect, it } from "vitest";
import { ToolError, z } from "../../../src/index.js";
import { LEADS, openDesk, skipAhead } from "../../support/desk.js";
import { refundTool } from "../../support/tools.js";

const overTotal = (whenTotal: object, more = {}) => ({
  approval: [
    { whenTotal: { within: "24h", ...whenTotal }, approvers: [LEADS], ...more },
    { approval: "never" },
  ],
});
const perOrder = overTotal({ of: "amount", by: ["order"], gt: 100 });

describe("a total", () => {
  it("lets one of five refunds of 99 through, in one reply", async () => {
    const five = [1, 2, 3, 4, 5].map((note) => ({
      tool: "refund",
      args: { order: 7, amount: 99, note: `${note}` },
    }));
    const { alice, refund, waiting } = await openDesk(perOrder, { replies: [five] });
    await alice.say("refund it in parts");
    expect(refund.runs).toHaveLength(1);
    expect(waiting().map(({ text }) => /is over 100 \((\d+) with this one/.exec(text)[1])).toEqual([
      "198",
      "297",
      "396",
      "495",
    ]);
  });

  it("is exact, is kept for each group, and ends with its window", async () => {
    const { alice, dan, refund, card } = await openDesk(overTotal({ of: "amount", by: ["order"], gt: 0.3 }));
    await alice.say("run refund order=7 amount=0.1");
    await dan.say("run refund order=7 amount=0.2", { channel: "sales" });
    await dan.say("run refund order=8 amount=0.3");
    expect(refund.runs).toHaveLength(3);
    await alice.say("run refund order=7 amount=0.01");
    card(
      "Why: the sum of amount for the same order within 24 hours is over 0.3 (0.31 with this one, when it was asked).",
    );
    await alice.press("Deny");
    skipAhead(25 * 3_600_000);
    await alice.say("run refund order=7 amount=0.3");
    expect(refund.runs).toHaveLength(4);
  });

  it("is not split by capitals or spaces", async () => {
    const refund = refundTool({ schema: z.object({ order: z.string(), amount: z.number() }) });
    const { alice, card } = await openDesk(perOrder, { refund });
    await alice.say("run refund order=ord-5 amount=89");
    await alice.say('run refund order=" ORD-5" amount=89');
    card("(178 with");
  });

  it("counts each requester's calls", async () => {
    const { alice, dan, refund, card } = await openDesk(overTotal({ by: ["requester"], gt: 2 }));
    for (const order of [1, 2, 3]) await alice.say(`run refund order=${order}`);
    await dan.say("run refund order=4");
    expect(refund.runs.map(({ order }) => order)).toEqual([1, 2, 4]);
    card("the number of calls for the same requester");
  });

  it("counts what waits or may have run, but not what was denied, failed or edited away", async () => {
    const execute = ({ note }) =>
      note ? Promise.reject(note === "lost" ? new Error("Lost.") : new ToolError("No.")) : "ok";
    const { alice, bob, dan, card } = await openDesk(perOrder, { refund: refundTool({ execute }) });
    await alice.say("run refund order=7 amount=90 note=refused");
    await alice.say("run refund order=7 amount=60 note=lost");
    await alice.press("Give up");
    await alice.say("run refund order=7 amount=500", { thread: "2" });
    await dan.say("run refund order=7 amount=1", { thread: "3" });
    await bob.press("Deny", { card: card("(561 with") });
    await alice.press("Edit…", { text: "amount=41" });
    card("(101 with");
  });

  it("makes no room for a negative amount, and refuses one that is no number", async () => {
    const refund = refundTool({ schema: z.object({ order: z.number(), amount: z.string() }) });
    const { alice, card } = await openDesk(perOrder, { refund });
    await alice.say("run refund order=7 amount=-1000");
    await alice.say("run refund order=7 amount=101");
    card("(101 with");
    expect((await alice.say("run refund order=7 amount=1,000"))[0].text).toContain("must be a plain number");
  });

  it("is looked at again before a write, which then needs the signature that it has come to need", async () => {
    const { alice, bob, dan, refund, card } = await openDesk({ approval: [perOrder.approval[0]] });
    await alice.say("run refund order=7 amount=60");
    await dan.say("run refund order=7 amount=70", { thread: "2" });
    await bob.press("Approve", { card: card("amount: 70") });
    await alice.press("Approve");
    expect(card("its total has grown").text).toContain(`Needs 1 approval from <@${LEADS}>`);
    expect(refund.runs).toHaveLength(1);
  });

  it("that has shrunk still runs on the signature that its card asked for", async () => {
    const { alice, bob, dan, refund, card } = await openDesk({ approval: [perOrder.approval[0]] });
    await alice.say("run refund order=7 amount=60");
    await dan.say("run refund order=7 amount=70", { thread: "2" });
    await alice.press("Deny", { card: card("amount: 60") });
    await bob.press("Approve");
    expect(refund.runs).toMatchObject([{ amount: 70 }]);
  });
});
