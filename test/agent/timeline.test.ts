import { expect, it } from "vitest";
import { ToolError } from "../../src/index.js";
import { openDesk, refundOf, skipAhead } from "../support/desk.js";
import { calls, PLATFORMS, stage } from "../support/scene.js";
import { gate, lookupTool } from "../support/tools.js";

const lookupOf = (order: number) => ({ tool: "lookup", args: { order } });
const slowLookup = () => lookupTool({ execute: () => skipAhead(6000) ?? "found" });

it.each(PLATFORMS)("shows 30 slow calls on %s in one message, with how each ended", async (platform) => {
  const allStarted = gate();
  const lookup = lookupTool({
    async execute({ order }) {
      if (order === 0) skipAhead(6000);
      else await allStarted.opened;
      if (order === 7) throw new ToolError("No such order.");
      return "found";
    },
  });
  const scene = await stage({ platform, tools: [lookup] });
  scene.script(calls(...Array.from({ length: 30 }, (_, order) => ["lookup", { order }])), "All looked up.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "look them all up");
  await scene.see(thread, "`lookup` ×29: under way");
  allStarted.open();

  await scene.see(thread, "All looked up.");
  await scene.see(thread, /`lookup` ×29: done\n.*`lookup`: failed$/);
  expect(scene.chat.messages(thread)).toHaveLength(2);
});

it("keeps one timeline across rounds and cards", async () => {
  const replies = [lookupOf(1), refundOf(1, 10), refundOf(2, 10), "One was refunded."];
  const desk = await openDesk({}, { tools: [slowLookup()], replies });
  const timelines = () =>
    desk.chat.messages.map(({ text }) => text).filter((text) => text.includes("`lookup`"));
  await desk.alice.say("refund both");
  expect(timelines()).toEqual(["- `lookup`: done\n- `refund`: waits for approval"]);
  await desk.alice.press("Approve");
  await desk.alice.press("Deny");
  expect(timelines()).toEqual(["- `lookup`: done\n- `refund`: done\n- `refund`: denied"]);
});

it("shows none for a quick request, however long its card waited", async () => {
  const desk = await openDesk(
    {},
    { tools: [lookupTool()], replies: [refundOf(1, 10), lookupOf(1), "Refunded."] },
  );
  await desk.alice.say("refund 1");
  skipAhead(60_000);
  await desk.alice.press("Approve");
  expect(desk.chat.messages.map(({ text }) => text)).toEqual([expect.stringContaining("Done."), "Refunded."]);
});

it("leaves a plan's steps to its checklist", async () => {
  const steps = [1, 2].map((order) => ({ id: `s${order}`, purpose: "Look", ...lookupOf(order) }));
  const desk = await openDesk(
    {},
    { tools: [slowLookup()], replies: [{ tool: "plan", args: { steps } }, "Done."] },
  );
  await desk.alice.say("look both up");
  expect(desk.chat.messages).toHaveLength(2);
});
