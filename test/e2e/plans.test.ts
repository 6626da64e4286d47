import { describe, expect, it } from "vitest";
import { ToolError } from "../../src/index.js";
import type { Answer } from "../support/openai/types.js";
import {
  allText,
  type Cast,
  call,
  calls,
  lastText,
  PLATFORMS,
  stage,
  toolResults,
} from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const NO_APPROVAL = "tools: {refund: {approval: never}}";
const step = (id: string, tool?: string, args?: object, ...dependsOn: string[]) => ({
  id,
  purpose: `Step ${id}`,
  tool,
  args,
  dependsOn,
});
const plan = (...steps: object[]) => call("plan", { title: "The job", steps });
const failingOn = (failing: number) =>
  refundTool({
    execute: ({ order }) =>
      order === failing ? Promise.reject(new ToolError("Taken.")) : `refunded ${order}`,
  });

describe.each(PLATFORMS)("plans on %s", (platform) => {
  it("runs literal steps without the model, reads side by side, in one live checklist that survives a restart", async () => {
    const bothStarted = gate();
    const lookup = lookupTool({
      execute: async ({ order }) => (order === 1 ? bothStarted.opened : bothStarted.open()),
    });
    const refund = refundTool();
    const scene = await stage({ platform, tools: [lookup, refund] });
    scene.script(
      plan(
        step("a", "lookup", { order: 1 }),
        step("b", "lookup", { order: 2 }),
        step("c", "refund", { order: 1 }, "a", "b"),
        step("d", "lookup", { order: 3 }, "c"),
      ),
      "All done.",
    );
    const thread = await scene.chat.mention(scene.alice, scene.support, "do the job");
    const statuses = () =>
      scene.chat.messages(thread).flatMap(({ steps = [] }) => steps.map(({ status }) => status));
    const card = await scene.card(thread);
    await expect.poll(statuses).toEqual(["done", "done", "waiting", "pending"]);

    await scene.restart();
    await scene.chat.click(scene.alice, card, "Approve");
    await scene.see(thread, "All done.");
    await expect.poll(statuses).toEqual(["done", "done", "done", "done"]);
    expect(scene.chat.messages(thread)).toHaveLength(3);
    expect(lookup.runs).toHaveLength(3);
    expect(toolResults(scene.ai.requests[1])).toEqual([
      expect.stringMatching(/plan has ended.*<result step="c" tool="refund">\nrefunded/s),
    ]);
  });
});

it("returns to the model for a step that needs an earlier result, then carries on by itself", async () => {
  const [lookup, refund] = [lookupTool(), refundTool()];
  const scene = await stage({ yaml: NO_APPROVAL, tools: [lookup, refund] });
  scene.script(
    plan(
      step("a", "lookup", { order: 1 }),
      step("b", "refund", undefined, "a"),
      step("c", "lookup", { order: 2 }, "b"),
      step("d", undefined, undefined, "c"),
    ),
    call("refund", { order: 1 }),
    "Here is the summary.",
  );
  const dm = await scene.chat.dm(scene.alice, "go");
  await scene.see(dm, "4 of 4 done");
  expect(scene.ai.requests.slice(1).map(lastText)).toEqual([
    expect.stringContaining("yours now: call refund"),
    expect.stringMatching(/yours now: do it in your answer.*<result step="c"/s),
  ]);
});

describe("after a failed step", () => {
  async function fail(...answers: Parameters<Awaited<ReturnType<typeof stage>>["script"]>) {
    const [lookup, refund] = [lookupTool(), failingOn(1)];
    const scene = await stage({ yaml: NO_APPROVAL, tools: [lookup, refund] });
    scene.script(
      plan(
        step("a", "refund", { order: 1 }),
        step("b", "lookup", { order: 1 }, "a"),
        step("c", "refund", { order: 9 }),
      ),
      ...answers,
      "Closing.",
    );
    const dm = await scene.chat.dm(scene.alice, "go");
    await scene.see(dm, "Closing.");
    return { ...scene, dm, lookup, refund };
  }

  it.each([
    ["skips it", [call("plan", { steps: [{ id: "a", status: "skipped" }] })], "Step a; Step b."],
    ["aborts", [call("plan", { abort: true })], "Step a (failed); Step b."],
    ["just answers", [], "Step a (failed); Step b."],
  ])("its dependents do not run if the model %s, and the summary says so", async (_name, answers, undone) => {
    const { see, dm, lookup } = await fail(...answers);
    expect((await see(dm, "Not done")).text).toBe(`**Done:** Step c.\n**Not done:** ${undone}`);
    expect(lookup.runs).toEqual([]);
  });

  it("a re-plan repeats no step that is done", async () => {
    const { see, dm, lookup, refund } = await fail(
      plan(
        step("a", "refund", { order: 2 }),
        step("b", "lookup", { order: 2 }, "a"),
        step("c", "refund", { order: 9 }),
      ),
    );
    await see(dm, "3 of 3 done");
    expect(refund.runs.map(({ order }) => order)).toEqual([1, 9, 2]);
    expect(lookup.runs).toEqual([{ order: 2 }]);
  });

  it("a retry with other arguments does not run dependents with stale ones", async () => {
    const { ai, lookup } = await fail(call("refund", { order: 2 }));
    expect(allText(ai.requests.at(-1))).toContain("yours now: call lookup");
    expect(lookup.runs).toEqual([]);
  });
});

it("pauses for a question, and lets the model read the answer before going on", async () => {
  const refund = refundTool();
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  scene.script(
    plan(
      step("a", "ask_user", { question: "Sure?", options: ["Yes", "No"] }),
      step("b", "refund", { order: 1 }, "a"),
    ),
    "Then I won't.",
  );
  const dm = await scene.chat.dm(scene.alice, "go");
  await scene.chat.click(scene.alice, await scene.card(dm, "No"), "No");
  await scene.see(dm, "Then I won't.");
  expect(refund.runs).toEqual([]);
});

it("ends a plan at a stop, and says what was done", async () => {
  const scene = await stage({ tools: [lookupTool(), refundTool()] });
  scene.script(
    plan(
      step("a", "lookup", { order: 1 }),
      step("b", "refund", { order: 1 }, "a"),
      step("c", "lookup", { order: 2 }, "b"),
    ),
  );
  const dm = await scene.chat.dm(scene.alice, "go");
  await scene.card(dm);
  await scene.chat.say(scene.alice, dm, "stop");
  await scene.see(dm, "**Done:** Step a.\n**Not done:** Step b (cancelled); Step c.");
});

it("sends a faulty plan back to the model, and runs none of it", async () => {
  const lookup = lookupTool();
  const scene = await stage({ tools: [lookup] });
  const fine = step("ok", "lookup", { order: 1 });
  const faulty: [object[], string][] = [
    [[step("a", undefined, undefined, "b"), step("b", undefined, undefined, "a")], "cycle"],
    [[step("a", "teleport", {})], 'no tool "teleport"'],
    [[step("a", "lookup", { order: "x" })], "expected number"],
    [[step("a", undefined, undefined, "z")], '"z", which is not a step'],
    [[step("a"), step("a")], "Two steps"],
    [[{ ...step("a", "lookup"), status: "done" }], "done only when lookup has run"],
    [Array.from({ length: 20 }, (_, index) => step(`s${index}`)), "<=20"],
  ];
  scene.script(...faulty.map(([steps]) => plan(fine, ...steps)), "I give up.");
  const dm = await scene.chat.dm(scene.alice, "go");
  await scene.see(dm, "I give up.");
  expect(toolResults(scene.ai.requests.at(-1))).toEqual(
    faulty.map(([, problem]) => expect.stringContaining(problem)),
  );
  expect(lookup.runs).toEqual([]);
  expect(scene.texts(dm)).toHaveLength(1);
});

it("gives up on a checklist that cannot be posted", async () => {
  const yaml = ({ bob, ops }: Cast) => `tools: {refund: {approval: {approvers: [${bob}], channel: ${ops}}}}`;
  const scene = await stage({ yaml, tools: [refundTool()] });
  scene.script(() => {
    scene.chat.deleteChannel(scene.support);
    return plan(step("a", "refund", { order: 1 }));
  });
  await scene.chat.mention(scene.alice, scene.support, "go");
  await scene.card({ channel: scene.ops });
  const failures = () => scene.logs.filter(({ msg }) => msg === "delivery failed");
  await expect.poll(failures).toHaveLength(2);
  await scene.stop();
  expect(failures()).toHaveLength(2);
});

describe("a call that the model makes itself", () => {
  async function run(refund: ReturnType<typeof refundTool>, ...answers: Answer[]) {
    const scene = await stage({ yaml: NO_APPROVAL, tools: [lookupTool(), refund] });
    scene.script(...answers, "Closing.");
    const dm = await scene.chat.dm(scene.alice, "go");
    await scene.see(dm, "Closing.");
    return { ...scene, dm, orders: refund.runs.map(({ order }) => order) };
  }

  it("is not made again by the step that it repeats", async () => {
    const both = {
      calls: [...plan(step("a", "refund", { order: 1 })).calls, ...call("refund", { order: 1 }).calls],
    };
    expect((await run(refundTool(), both)).orders).toEqual([1]);
  });

  it("cannot jump ahead of its step's dependencies", async () => {
    const { orders, ai } = await run(
      failingOn(1),
      plan(step("a", "refund"), step("b", "refund", undefined, "a")),
      calls(["refund", { order: 1 }], ["refund", { order: 2 }]),
    );
    expect(orders).toEqual([1]);
    expect(toolResults(ai.requests.at(-1)).at(-1)).toContain("step b must wait");
  });

  it("counts for a step that waits for it, before one that failed", async () => {
    const { see, dm } = await run(
      failingOn(1),
      plan(step("a", "refund", { order: 1 }), step("b", "refund")),
      call("refund", { order: 2 }),
    );
    await see(dm, "**Done:** Step b.\n**Not done:** Step a (failed).");
  });

  it("cannot reuse the id of a step that has run", async () => {
    const { orders, ai } = await run(
      refundTool(),
      plan(step("a", "lookup", { order: 1 })),
      plan(step("a", "refund", { order: 1 }), step("b", "refund", { order: 2 }, "a")),
    );
    expect(orders).toEqual([]);
    expect(toolResults(ai.requests.at(-1)).at(-1)).toContain("Give a new step a new id");
  });
});

it("runs a step once when a message arrives in mid-plan", async () => {
  const [found, refund] = [gate(), refundTool()];
  const lookup = lookupTool({ execute: () => found.opened });
  const scene = await stage({ yaml: NO_APPROVAL, tools: [lookup, refund] });
  scene.script(
    plan(step("a", "lookup", { order: 1 }), step("b", "refund", { order: 1 }, "a")),
    call("refund", { order: 1 }),
    "Closing.",
  );
  const thread = await scene.chat.mention(scene.alice, scene.support, "go");
  await expect.poll(() => lookup.runs).toHaveLength(1);
  await scene.chat.say(scene.alice, thread, "thanks!");
  await scene.status(scene.alice, thread);
  found.open();
  await scene.see(thread, "2 of 2 done");
  expect(refund.runs).toHaveLength(1);
});

it("shows a small model some of every step's result", async () => {
  const lookup = lookupTool({ execute: ({ order }) => `order${order} ${"filler ".repeat(2000)}` });
  const scene = await stage({ tools: [lookup], yaml: "model: {contextTokens: 8000}", contextTokens: 8000 });
  scene.script(plan(...[1, 2, 3, 4, 5].map((order) => step(`s${order}`, "lookup", { order }))), "Closing.");
  await scene.see(await scene.chat.dm(scene.alice, "go"), "Closing.");
  expect(allText(scene.ai.requests[1]).match(/order\d/g)).toHaveLength(5);
});
