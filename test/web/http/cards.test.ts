import { expect, it } from "vitest";
import { z } from "../../../src/index.js";
import { call, until } from "../../support/scene.js";
import { refundTool } from "../../support/tools.js";
import { CONSOLE, type Item, stageWeb } from "./support.js";

const UNDO = { tool: "charge", args: { order: "{order}", amount: "{amount}" } };
const actionsOf = (card?: Item) => (card?.actions as Item[] | undefined)?.map(({ id }) => id);

it("takes an edit, brings a card back, gives a grant and undoes once", async () => {
  let refunded = 0;
  const refund = refundTool({
    schema: z.object({
      order: z.number(),
      amount: z.number(),
      note: z.string().optional(),
      items: z.array(z.string()).optional(),
    }),
    title: "Refund {amount} EUR of order {order}",
    preview: () => ({ refunded }),
    undo: UNDO,
  });
  const charge = refundTool({ name: "charge" });
  const yaml = `${CONSOLE}tools: {refund: {approval: {approvers: ["web:bob"], grant: 1h}}}`;
  const scene = await stageWeb({ tools: [refund, charge], yaml });
  const chat = scene.conversation("edits");

  const asked = await chat.say("alice", "run refund order=1 amount=69.8 note=late");
  const first = asked.outcome;
  expect(first).toMatchObject({
    title: "Refund 69.8 EUR of order 1",
    readable: expect.stringMatching(/\*\*Amount:\*\* 69.8.*refunded: 0/s),
    details: expect.stringContaining("amount: 69.8"),
    reasons: ["it makes a change"],
  });
  expect(actionsOf(first)).toEqual(["approve", "allow", "deny", "reason", "edit"]);
  expect(asked.entries.filter(({ type }) => type === "tool_call")).toMatchObject([{ state: "waiting" }]);
  expect((await scene.ask("/api/operator/approvals")).body).toMatchObject({
    approvals: [{ brief: first.title, reasons: first.reasons }],
  });

  for (const values of [{ amount: "lots" }, { amount: 69.8 }, { amuont: 1 }, { order: null }]) {
    expect((await chat.edit("alice", first, values)).outcome.code, JSON.stringify(values)).toBe(
      "invalid_edit",
    );
  }
  for (const [body, fault] of [
    [{ action: "edit", values: "amount=1" }, "values must be an object"],
    [{ action: "edit", values: { note: "x".repeat(3001) } }, "values.note must have at most 3000"],
    [{ action: "edit", values: { order: 2 ** 60 } }, "Send it as text"],
    [{ action: "reason", text: "x".repeat(2001) }, "text must have at most 2000"],
    [{ action: "approve", values: { amount: 1 } }, "only with the action edit"],
    [{ action: "undo" }, "action must be one of approve"],
  ] as const) {
    const path = `/api/conversations/edits/interactions/${first.interaction}`;
    expect((await scene.ask(path, { person: "bob", ...body })).body.error.message).toContain(fault);
  }
  expect((await chat.edit("eve", first, { amount: 1 })).outcome.code).toBe("not_an_approver");

  const edited = { order: 2, amount: 100, items: ["lid, blue"] };
  const { outcome: second } = await chat.edit("alice", first, { ...edited, order: "2", note: null });
  expect(second).toMatchObject({ open: true, call: first.call });
  expect(second.arguments).toEqual(edited);
  expect((await chat.answer("bob", first, "approve")).outcome.code).toBe("interaction_closed");

  refunded = 20;
  const { outcome: third } = await chat.answer("bob", second, "approve");
  expect(third).toMatchObject({ open: true, votes: [], readable: expect.stringContaining("+ refunded: 20") });
  expect((await chat.answer("bob", third, "allow")).outcome.type).toBe("completed");
  expect(refund.runs).toEqual([edited]);

  const { entries, waiting } = await chat.read();
  const finished = entries.findLast(({ type }) => type === "approval");
  expect([finished?.open, actionsOf(finished), waiting]).toEqual([false, ["undo"], []]);
  const undoing = await chat.answer("alice", third, "undo", "k");
  expect(undoing.outcome).toMatchObject({ open: true, tool: "charge", turn: undoing.request });
  expect(await chat.answer("alice", third, "undo", "k")).toEqual(undoing);
  expect((await chat.answer("bob", third, "undo")).outcome.code).toBe("interaction_closed");
  expect((await chat.answer("alice", undoing.outcome, "approve")).outcome.type).toBe("completed");
  expect(charge.runs).toEqual([{ order: 2, amount: 100 }]);

  const granted = await chat.say("alice", "run refund order=3 amount=5");
  const receipt = granted.entries.find(({ type }) => type === "approval") as Item;
  expect([granted.outcome.type, actionsOf(receipt)]).toEqual(["completed", ["undo"]]);
  expect((await chat.answer("alice", receipt, "undo")).outcome).toMatchObject({ arguments: { order: 3 } });
});

it("gives each request its own outcome among cards that are alike", async () => {
  const refund = refundTool();
  const scene = await stageWeb({ tools: [refund, refundTool({ name: "rollback", subject: ["order"] })] });
  const chat = scene.conversation("alike");

  const { outcome: small } = await chat.say("alice", "run refund order=1 amount=5");
  const { outcome: large } = await chat.say("alice", "run refund order=1 amount=9");
  expect(large).toMatchObject({ arguments: { amount: 9 } });
  expect((await chat.answer("alice", small, "approve")).outcome).toMatchObject({
    type: "completed",
    turn: small.turn,
  });
  expect((await chat.answer("alice", large, "approve")).outcome.code).toBe("interaction_closed");
  const { waiting } = await chat.read();
  expect(waiting).toMatchObject([{ call: large.call }]);
  expect((await chat.answer("alice", waiting[0], "approve")).outcome.turn).toBe(large.turn);
  expect(refund.runs).toHaveLength(2);

  await chat.say("alice", "run rollback order=1 amount=1");
  const { outcome: corrected } = await chat.say("alice", "run rollback order=1 amount=2");
  expect((await chat.read()).waiting).toEqual([corrected]);
  const pointed = await scene.conversation("other").say("bob", "run rollback order=1");
  expect(pointed.outcome.type).toBe("completed");
  expect(pointed.entries).toContainEqual(expect.objectContaining({ type: "tool_call", outcome: "skipped" }));
  expect(pointed.entries.map(({ markdown }) => markdown).join()).toContain("waits for a decision");

  const { outcome: free } = await chat.say("bob", "run rollback order=2");
  expect((await chat.edit("bob", free, { order: 1 })).outcome).toMatchObject({
    open: true,
    arguments: { order: 2 },
    markdown: expect.stringContaining("edit was not taken"),
  });

  scene.script({ calls: [7, 8].flatMap((order) => call("refund", { order }).calls) });
  const both = scene.conversation("both");
  await both.say("alice", "Refund both");
  const [, latter] = (await both.read()).waiting;
  expect((await both.edit("alice", latter, { amount: 3 })).outcome.arguments).toEqual({
    order: 8,
    amount: 3,
  });
});

it("leaves the Undo of a routed card to its own platform", async () => {
  const charge = refundTool({ name: "charge" });
  const scene = await stageWeb({
    tools: [refundTool({ undo: UNDO }), charge],
    yaml: ({ ops }) =>
      `${CONSOLE}tools: {refund: {approval: {allowSelf: false, channel: ${ops}}}, charge: {approval: never}}`,
  });
  const chat = scene.conversation("routed");
  const { outcome: card } = await chat.say("alice", "run refund order=1");
  await scene.chat.click(scene.bob, await scene.card({ channel: scene.ops }), "Approve");
  const finished = await scene.card({ channel: scene.ops }, "Undo");
  const latest = async () => (await chat.read()).entries.findLast(({ type }) => type === "approval");
  expect(await latest()).toMatchObject({ footer: expect.stringContaining("Done."), actions: [] });
  expect((await chat.answer("alice", card, "undo")).error.code).toBe("forbidden");
  // With its entries gone, the agent is the one to refuse.
  await chat.say("alice", "reset");
  expect((await chat.answer("alice", card, "undo")).outcome.code).toBe("not_an_approver");
  expect(charge.runs).toEqual([]);

  await scene.chat.click(scene.bob, finished, "Undo");
  await until(async () => expect((await latest())?.footer).toContain("Undone"));
  expect(charge.runs).toHaveLength(1);
});
