import { describe, expect, it } from "vitest";
import type { Answer } from "../support/openai/types.js";
import { allText, call, calls, lastText, stage } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const NO_APPROVAL = "tools: {refund: {approval: never}}";

it("runs independent reads side by side, and feeds results back by call id", async () => {
  const bothStarted = gate();
  const lookup = lookupTool({
    async execute({ order }) {
      if (order === 1) await bothStarted.opened;
      else bothStarted.open();
      return `result ${order}`;
    },
  });
  const scene = await stage({ tools: [lookup] });
  scene.script(calls(["lookup", { order: 1 }], ["lookup", { order: 2 }]), "Both found.");
  await scene.see(await scene.chat.dm(scene.alice, "look"), "Both found.");
  const [, asked, ...results] = scene.ai.requests[1]?.messages ?? [];
  expect(results.map(({ callId, text }) => [callId, text])).toEqual(
    asked?.calls?.map(({ id }, index) => [id, `result ${index + 1}`]),
  );
});

it("keeps writes in order, and reads on their side of them", async () => {
  const events: string[] = [];
  const execute = async ({ order }: Record<string, unknown>) => {
    events.push(`start ${order}`);
    await new Promise((resolve) => setImmediate(resolve));
    events.push(`end ${order}`);
  };
  const scene = await stage({ yaml: NO_APPROVAL, tools: [lookupTool({ execute }), refundTool({ execute })] });
  scene.script(
    calls(
      ["lookup", { order: 1 }],
      ["refund", { order: 2 }],
      ["refund", { order: 3 }],
      ["lookup", { order: 4 }],
    ),
    "Done.",
  );
  await scene.see(await scene.chat.dm(scene.alice, "go"), "Done.");
  expect(events).toEqual([1, 2, 3, 4].flatMap((order) => [`start ${order}`, `end ${order}`]));
});

it("does not run an unapproved write that follows a denied one", async () => {
  const confirm = refundTool({ name: "confirm" });
  const scene = await stage({ yaml: "tools: {confirm: {approval: never}}", tools: [refundTool(), confirm] });
  scene.script(calls(["refund", { order: 1 }], ["confirm", { order: 1 }]), "Nothing done.");
  const dm = await scene.chat.dm(scene.alice, "refund and confirm");
  await scene.chat.click(scene.alice, await scene.card(dm), "Deny");
  await scene.see(dm, "Nothing done.");
  expect(confirm.runs).toEqual([]);
});

it("holds a write back when a new message arrives before it", async () => {
  const refund = refundTool();
  const scene = await stage({ yaml: NO_APPROVAL, tools: [refund] });
  const decided = gate<Answer>();
  scene.script(() => decided.opened, "All right, I won't.");
  const thread = await scene.chat.mention(scene.alice, scene.support, "refund 7");
  await expect.poll(() => scene.ai.requests).toHaveLength(1);
  await scene.chat.say(scene.alice, thread, "wait, don't");
  await scene.status(scene.alice, thread);
  decided.open(call("refund", { order: 7 }));
  await scene.see(thread, "All right, I won't.");
  expect(allText(scene.ai.requests[1])).toMatch(/Not run: a new message came first.*wait, don't/s);
  expect(refund.runs).toEqual([]);
});

it("reasoning fields: sends them back after a stored wait, and keeps them out of chat", async () => {
  const scene = await stage({ tools: [refundTool()] });
  scene.script({ ...call("refund", { order: 7 }), reasoning: "inner thoughts" }, "Done.");
  const dm = await scene.chat.dm(scene.alice, "refund 7");
  const card = await scene.card(dm);
  await scene.restart();
  await scene.chat.click(scene.alice, card, "Approve");
  await scene.see(dm, "Done.");
  expect(JSON.stringify(scene.ai.requests[1]?.body)).toContain("inner thoughts");
  expect(scene.texts(dm).join()).not.toContain("inner thoughts");
});

describe("a model that fails", () => {
  const refusal = (status: number, code: string, headers = {}): Answer => ({
    status,
    error: { message: code, code, type: code },
    headers,
  });

  it.each<[string, Answer]>([
    ["a cut stream", { text: "Half an", end: "cut" }],
    ["a stalled stream", { text: "Half an", end: "stall" }],
    ["a 429", refusal(429, "rate_limit_exceeded")],
    ["a 500", refusal(500, "server_error")],
  ])("is asked again after %s", async (name, failure) => {
    const scene = await stage({ yaml: name === "a stalled stream" ? "model: {idleTimeout: 2s}" : "" });
    scene.script(failure, "A whole answer.");
    const dm = await scene.chat.dm(scene.alice, "hello");
    await scene.see(dm, "A whole answer.");
    await expect.poll(() => scene.texts(dm)).toEqual(["A whole answer."]);
  });

  it.each<[string, Answer]>([
    ["run out of quota", refusal(429, "insufficient_quota")],
    ["refused my API key", refusal(401, "invalid_api_key")],
    [
      "rate-limiting me. Please try again in 10 minutes",
      refusal(429, "rate_limit_exceeded", { "retry-after": "600" }),
    ],
    ["cut short", { text: "So far so", end: "length" }],
  ])("gets the message %j, with no retry", async (message, failure) => {
    const scene = await stage();
    scene.script(failure);
    await scene.see(await scene.chat.dm(scene.alice, "hello"), message);
    expect(scene.ai.requests).toHaveLength(1);
  });

  it("gives up after a few tries, and says which writes had run", async () => {
    const scene = await stage({ yaml: NO_APPROVAL, tools: [refundTool()] });
    scene.script(
      call("refund", { order: 7 }),
      ...Array.from({ length: 4 }, () => refusal(503, "overloaded")),
    );
    const dm = await scene.chat.dm(scene.alice, "refund 7");
    await scene.see(dm, /keeps failing.*In this request, `refund` ran\./);
    await scene.chat.say(scene.alice, dm, "help");
    await scene.see(dm, "These commands need no model");
  });

  it("is sent less when its context turns out smaller than configured", async () => {
    const scene = await stage();
    scene.ai.respond = ({ body }) =>
      (body.max_tokens ?? 0) > 2000 ? refusal(400, "context_length_exceeded") : "It fits now.";
    await scene.see(await scene.chat.dm(scene.alice, "hello"), "It fits now.");
  });

  it("model without tools: says so once, and goes on chatting", async () => {
    const scene = await stage({ tools: [lookupTool()] });
    const noTools = { status: 400, error: { message: "tiny does not support tools" } };
    scene.ai.respond = (asked) =>
      asked.tools.length > 0 ? noTools : `Chatting ${scene.ai.requests.length}.`;
    const dm = await scene.chat.dm(scene.alice, "run lookup order=1");
    await scene.see(dm, "found");
    await scene.chat.say(scene.alice, dm, "hello");
    await scene.see(dm, "can't use tools");
    await scene.chat.say(scene.alice, dm, "again");
    await scene.see(dm, "Chatting 3.");
    await scene.status(scene.alice, dm);
    expect(scene.texts(dm).filter((text) => text.includes("can't use tools"))).toHaveLength(1);
    expect(scene.ai.requests[2]?.messages.map(({ role }) => role)).not.toContain("tool");
  });
});

it.each([
  ["stepsPerTurn: 3", "limit of 3 steps", 3],
  ["callsPerTurn: 2", "limit of 2 tool calls", 2],
])("ends a loop at %s with a clear message", async (limit, message, runs) => {
  const lookup = lookupTool();
  const scene = await stage({ yaml: `limits: {${limit}}`, tools: [lookup] });
  scene.ai.respond = () => call("lookup", { order: 1 });
  await scene.see(await scene.chat.dm(scene.alice, "go"), message);
  expect(lookup.runs).toHaveLength(runs);
});

it("ends a turn at its time limit", async () => {
  const scene = await stage({ yaml: "limits: {turnTime: 1s}" });
  scene.script({ end: "stall" });
  await scene.see(await scene.chat.dm(scene.alice, "go"), "limit of 1 second");
});

it("queues thirty askers for one slow model, tells those who wait, and answers all", async () => {
  const scene = await stage({ yaml: "model: {concurrency: 1}" });
  const free = gate();
  let inFlight = 0;
  scene.ai.respond = async (asked) => {
    expect(++inFlight).toBe(1);
    await free.opened;
    inFlight--;
    return `Answer to ${/q\d+/.exec(lastText(asked))}.`;
  };
  const askers = Array.from({ length: 30 }, (_, index) => scene.chat.addPerson(`Asker${index}`));
  const dms = await Promise.all(askers.map((person, index) => scene.chat.dm(person, `q${index}`)));
  await expect
    .poll(() => dms.filter((dm) => scene.texts(dm).join().includes("in the queue")))
    .toHaveLength(29);
  free.open();
  await Promise.all(dms.map((dm, index) => scene.see(dm, `Answer to q${index}.`)));
});

it("logs each transition, and neither secrets nor what people wrote", async () => {
  const scene = await stage({ tools: [refundTool()] });
  scene.script(call("refund", { order: 7, note: "pineapple" }), "Mango done.");
  const dm = await scene.chat.dm(scene.alice, "kumquat");
  await scene.chat.click(scene.alice, await scene.card(dm), "Approve");
  await scene.see(dm, "Mango done.");

  const states = (msg: string) => scene.logs.filter((line) => line.msg === msg).map(({ state }) => state);
  expect(states("turn")).toEqual(["running", "waiting_for_approval", "running", "completed"]);
  expect(states("call")).toEqual(["ready", "waiting", "ready", "started", "done"]);
  const text = expect.any(String);
  expect(scene.logs).toContainEqual(
    expect.objectContaining({ conversation: text, tool: "refund", interaction: text }),
  );
  expect(JSON.stringify(scene.logs)).not.toMatch(/pineapple|kumquat|Mango|xoxb-|xapp-/);
});
