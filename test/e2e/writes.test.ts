import { describe, expect, it } from "vitest";
import { ToolError } from "../../src/index.js";
import { call, lastText, PLATFORMS, stage, toolResults } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const NO_APPROVAL = "tools: {refund: {approval: never}}";
const report = (asked: Parameters<typeof lastText>[0]) => `Model saw: ${lastText(asked)}`;

/** Loses its connection on the first run. */
function flakyRefund(overrides: Parameters<typeof refundTool>[0] = {}) {
  const refund = refundTool({
    ...overrides,
    execute: (): string => {
      if (refund.runs.length === 1) throw new Error("socket hang up");
      return "refunded";
    },
  });
  return refund;
}

describe.each(PLATFORMS)("a write with no result on %s", (platform) => {
  it.each([
    ["It ran", "confirmed that it ran", 1],
    ["Run again", "refunded", 2],
    ["Give up", "unknown whether this ran", 1],
  ])("is not retried until someone presses %s", async (button, result, runs) => {
    const refund = flakyRefund();
    const scene = await stage({ platform, yaml: NO_APPROVAL, tools: [refund] });
    scene.script(call("refund", { order: 7 }), report);
    const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
    const card = await scene.card(thread, "It ran", "socket hang up");
    expect(card.buttons).toEqual(["It ran", "Run again", "Give up"]);
    await scene.chat.click(scene.bob, card, button);
    await scene.whispered(scene.bob, "can decide");
    expect(refund.runs).toHaveLength(1);

    await scene.chat.click(scene.alice, card, button);
    await scene.see(thread, new RegExp(`Model saw: .*${result}`));
    expect(refund.runs).toHaveLength(runs);
    expect(new Set(refund.contexts.map(({ callId }) => callId)).size).toBe(1);
  });
});

it("makes the model ask before it repeats a write that may have run, in that turn or another", async () => {
  const refund = flakyRefund();
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.ai.respond = () => call("refund", { order: 7 });
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  const unknown = await scene.card(thread, "Give up");
  await scene.chat.say(scene.bob, thread, "just refund 7", { mention: true });
  expect((await scene.card(thread, "Approve", scene.bob)).text).toContain("This could repeat it");
  await scene.chat.click(scene.alice, unknown, "Give up");
  expect((await scene.card(thread, "Approve", scene.alice)).text).toContain("This could repeat it");
  expect(refund.runs).toHaveLength(1);
});

it("needs the tool's whole quorum to run a write again", async () => {
  const refund = flakyRefund();
  const scene = await stage({
    tools: [refund],
    yaml: ({ leads }) => `tools: {refund: {approval: {approvers: [${leads}], quorum: 2}}}`,
  });
  scene.script(call("refund", { order: 7 }), report);
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  const approval = await scene.card(thread);
  for (const person of [scene.bob, scene.carol]) await scene.chat.click(person, approval, "Approve");
  const unknown = await scene.card(thread, "Run again");
  await scene.chat.click(scene.bob, unknown, "Run again");
  await scene.card(thread, "Run again", "1 of 2");
  expect(refund.runs).toHaveLength(1);
  await scene.chat.click(scene.carol, unknown, "Run again");
  await scene.see(thread, "Model saw: refunded");
});

it("asks again if a second try does nothing, since the first is still unknown", async () => {
  const scene = await stage({
    yaml: "tools: {refund: {approval: never, rateLimit: 1/hour}}",
    tools: [flakyRefund()],
  });
  scene.script(call("refund", { order: 7 }));
  const dm = await scene.chat.dm(scene.alice, "refund 7");
  await scene.chat.click(scene.alice, await scene.card(dm, "Run again"), "Run again");
  expect((await scene.card(dm, "It ran", "The latest try did nothing")).text).toContain("rate limit");
});

it.each([
  ["its author", { idempotent: true }, NO_APPROVAL],
  ["the operator", {}, "tools: {refund: {approval: never, idempotent: true}}"],
])("retries a write that %s declares idempotent, with the same key", async (_who, overrides, yaml) => {
  const refund = flakyRefund(overrides);
  const scene = await stage({ yaml, tools: [refund] });
  scene.script(call("refund", { order: 7 }), report);
  await scene.see(await scene.chat.dm(scene.alice, "refund 7"), "Model saw: refunded");
  const [first, second] = refund.contexts;
  expect(second?.callId).toBe(first?.callId);
});

it("stops retrying an idempotent write after three tries", async () => {
  const refund = refundTool({ idempotent: true, execute: () => Promise.reject(new Error("down")) });
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.script(call("refund", { order: 7 }));
  await scene.card(await scene.chat.dm(scene.alice, "refund 7"), "It ran");
  expect(refund.runs).toHaveLength(3);
});

it("asks nobody when the tool says that nothing was done", async () => {
  const scene = await stage({
    yaml: NO_APPROVAL,
    tools: [refundTool({ execute: () => Promise.reject(new ToolError("No such order.")) })],
  });
  scene.script(call("refund", { order: 7 }), report);
  await scene.see(await scene.chat.dm(scene.alice, "refund 7"), "Model saw: No such order.");
});

it("lets a late result settle a write that timed out", async () => {
  const late = gate<string>();
  const scene = await stage({
    yaml: NO_APPROVAL,
    tools: [refundTool({ timeoutMs: 50, execute: () => late.opened })],
  });
  scene.script(call("refund", { order: 7 }), report);
  const dm = await scene.chat.dm(scene.alice, "refund 7");
  await scene.card(dm, "It ran", "timed out");
  late.open("refunded after all");
  await scene.see(dm, "Model saw: refunded after all");
  expect((await scene.see(dm, "Its result came late: it ran.")).buttons).toEqual([]);
});

it("reports a started write as it ends after a stop, and starts no other", async () => {
  const end = gate<string>();
  const refund = refundTool({ execute: () => end.opened });
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.script({ calls: [1, 2].map((order) => ({ name: "refund", args: { order } })) });
  const dm = await scene.chat.dm(scene.alice, "refund both");
  await expect.poll(() => refund.runs).toHaveLength(1);
  await scene.chat.say(scene.alice, dm, "stop");
  await scene.see(dm, "has already started");
  expect(refund.contexts[0]?.signal.aborted).toBe(false);
  end.open("money sent");
  await scene.see(dm, "money sent");
  await scene.see(dm, "Stopped. In this request, `refund` ran.");
  expect(refund.runs).toHaveLength(1);
});

it("aborts a read at a stop", async () => {
  const lookup = lookupTool({ execute: () => gate().opened });
  const scene = await stage({ tools: [lookup] });
  scene.script(call("lookup", { order: 1 }), "Next.");
  const dm = await scene.chat.dm(scene.alice, "look");
  await expect.poll(() => lookup.runs).toHaveLength(1);
  await scene.chat.say(scene.alice, dm, "stop");
  await scene.see(dm, "Stopped.");
  expect(lookup.contexts[0]?.signal.aborted).toBe(true);
  await scene.chat.say(scene.alice, dm, "and now?");
  await scene.see(dm, "Next.");
  expect(toolResults(scene.ai.requests[1])).toEqual([expect.stringContaining("Not run")]);
});

it("shows a long call's elapsed time, and does not count it against the turn", async () => {
  const end = gate<string>();
  const scene = await stage({
    yaml: `${NO_APPROVAL}\nlimits: {turnTime: 4s}`,
    tools: [refundTool({ execute: () => end.opened })],
  });
  scene.script(call("refund", { order: 7 }), report);
  const dm = await scene.chat.dm(scene.alice, "refund 7");
  await scene.see(dm, /`refund`: running for \d+ seconds/);
  end.open("refunded");
  await scene.see(dm, "Model saw: refunded");
  await scene.see(dm, "`refund`: done");
});

it.each([
  ["succeeds", () => "second result", "so it has run twice"],
  ["is refused", () => Promise.reject(new ToolError("Already refunded.")), "Model saw: first result"],
])("keeps a late success that comes during a second try which %s", async (_name, second, seen) => {
  const [first, again] = [gate<string>(), gate()];
  const refund = refundTool({
    timeoutMs: 3000,
    execute: (): unknown => (refund.runs.length === 1 ? first.opened : again.opened.then(second)),
  });
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.script(call("refund", { order: 7 }), report);
  const dm = await scene.chat.dm(scene.alice, "refund 7");
  await scene.chat.click(scene.alice, await scene.card(dm, "Run again"), "Run again");
  await expect.poll(() => refund.runs).toHaveLength(2);
  first.open("first result");
  await scene.status(scene.alice, dm);
  again.open();
  await scene.see(dm, seen);
  await scene.see(dm, "Model saw: first result");
});

it("reports and audits a result that comes after someone gave up", async () => {
  const late = gate<string>();
  const scene = await stage({
    yaml: NO_APPROVAL,
    tools: [refundTool({ timeoutMs: 50, execute: () => late.opened })],
  });
  const dm = await scene.chat.dm(scene.alice, "run refund order=7");
  await scene.chat.click(scene.alice, await scene.card(dm, "Give up"), "Give up");
  await scene.see(dm, "It stays unknown");
  late.open("refunded after all");
  await scene.see(dm, /late result.*it did run.*refunded after all/s);
  await scene.chat.say(scene.alice, dm, "audit");
  await scene.see(dm, /for Alice: unknown\n.*for Alice: ok/);
});

it("starts no further write once the requester has sent a correction", async () => {
  const end = gate<string>();
  const refund = refundTool({ execute: () => end.opened });
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.script({ calls: [1, 2].map((order) => ({ name: "refund", args: { order } })) }, "Only the first.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund both");
  await expect.poll(() => refund.runs).toHaveLength(1);
  await scene.chat.say(scene.alice, thread, "wait, not order 2!");
  await scene.status(scene.alice, thread);
  end.open("refunded");
  await scene.see(thread, "Only the first.");
  expect(refund.runs).toHaveLength(1);
});
