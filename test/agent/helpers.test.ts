import { describe, expect, it, onTestFinished } from "vitest";
import { latestAudit } from "../../src/agent/calls/audit.js";
import { scriptedModel, startChat } from "../../src/testing/index.js";
import { call, stage, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

const REQUEST = "Please compare these two orders for me, in every detail.";
const delegate = (task: string) => ({ tool: "delegate", args: { task } });
const isHelper = ({ messages }) => messages[0].text.includes("You are a helper");

/** `helper` answers each helper's requests, and the script the main one's. */
async function open(helper, script, { settings = {}, lookup = lookupTool() } = {}) {
  const refund = refundTool();
  const main = [...script];
  const model = scriptedModel(
    ...Array(100).fill((request) => (isHelper(request) ? helper(request) : main.shift())),
  );
  const chat = await startChat({ model, settings, tools: [lookup, refund] });
  onTestFinished(() => chat.close());
  const results = () =>
    model.requests
      .at(-1)
      .messages.filter(({ role }) => role === "tool")
      .map(({ text }) => text);
  return { chat, alice: chat.person("Alice"), model, lookup, refund, results };
}

const looksUp = ({ messages }) =>
  messages.length === 1
    ? { tool: "lookup", args: { order: Number(/\d+$/.exec(messages[0].text)) } }
    : "It is paid.";

describe("helpers", () => {
  it("run side by side, each in a fresh context, and only their findings come back", async () => {
    const both = gate();
    const lookup = lookupTool({
      execute() {
        if (lookup.runs.length === 2) both.open();
        return both.opened.then(() => "a long record");
      },
    });
    const { alice, model, results } = await open(
      looksUp,
      [[delegate("Check order 1"), delegate("Check order 2")], "Both are paid."],
      { lookup },
    );
    expect(await alice.say(REQUEST)).toMatchObject([{ text: "Both are paid." }]);
    expect(results()).toEqual(
      [1, 2].map((order) => `It is paid.\n\nThe helper read:\n- lookup (order: ${order})`),
    );
    expect(JSON.stringify(model.requests.filter(isHelper).map(({ messages }) => messages))).not.toContain(
      "compare",
    );
  });

  it("have only read tools that neither post nor ask, and cannot delegate", async () => {
    const forbidden = [
      "refund",
      "delegate",
      "ask_user",
      "plan",
      "remember",
      "forget",
      "attach_file",
      "schedule",
    ];
    const tries = ({ messages }) =>
      messages.length === 1 ? forbidden.map((tool) => ({ tool, args: { order: 1, task: "x" } })) : "No luck.";
    const { alice, chat, model, refund } = await open(tries, [delegate("Try"), "Done."], {
      settings: { tools: { refund: { approval: "never" } } },
    });
    expect(await alice.say(REQUEST)).toHaveLength(1);
    expect(model.requests.find(isHelper).tools.filter(({ name }) => forbidden.includes(name))).toEqual([]);
    expect((await chat.calls()).filter(({ outcome }) => outcome === "invalid")).toHaveLength(
      forbidden.length,
    );
    expect(refund.runs).toEqual([]);
  });

  it("do not run a read that needs approval", async () => {
    const { alice, chat, lookup } = await open(looksUp, [delegate("Check 1"), "Done."], {
      settings: { tools: { lookup: { approval: "always" } } },
    });
    await alice.say(REQUEST);
    expect([...lookup.runs, ...chat.cards]).toEqual([]);
  });

  it.each([
    ["stepsPerTurn", 7, 7],
    ["callsPerTurn", 6, 9],
  ])(
    "share the request's limit of %s, and leave it a step to answer with",
    async (limit, most, mostRequests) => {
      const endless = () => ({ tool: "lookup", args: { order: 1 } });
      const { alice, model, results } = await open(endless, [[delegate("a"), delegate("b")], "I stopped."], {
        settings: { limits: { [limit]: most } },
      });
      expect(await alice.say(REQUEST)).toMatchObject([{ text: "I stopped." }]);
      expect(results()).toEqual(Array(2).fill(expect.stringContaining(`limits.${limit}`)));
      expect(model.requests.length).toBeLessThanOrEqual(mostRequests);
    },
  );

  it("that cannot all fit are refused at the start, so that the others finish", async () => {
    const twenty = Array.from({ length: 20 }, (_, order) => delegate(`Check ${order}`));
    const { alice, lookup, results } = await open(looksUp, [twenty, "Nine are paid."]);
    await alice.say(REQUEST);
    expect(results().filter((text) => text.startsWith("It is paid."))).toHaveLength(9);
    expect(lookup.runs).toHaveLength(9);
  });

  it("carry exposure both ways", async () => {
    const settings = { guard: true, tools: { refund: { approval: "never" }, lookup: { sends: true } } };
    const { alice, chat, lookup } = await open(
      looksUp,
      [delegate("Check 1"), delegate("Check 2"), { tool: "refund", args: { order: 1 } }],
      { settings },
    );
    await alice.say(REQUEST);
    expect(lookup.runs).toEqual([{ order: 1 }]);
    expect(chat.cards[0].text).toContain("from the result of lookup");
  });

  it("are not in a greeting's prompt", async () => {
    const { alice, model } = await open(looksUp, ["Hello.", "Fine."]);
    await alice.say("hi");
    await alice.say(REQUEST);
    expect(model.requests.map(({ tools }) => tools.some(({ name }) => name === "delegate"))).toEqual([
      false,
      true,
    ]);
  });

  it("end at a stop, with their reads in the audit log", async () => {
    const lookup = lookupTool({
      execute: ({ order }, { signal }) =>
        order === 1 ? "found" : new Promise((resolve) => signal.addEventListener("abort", resolve)),
    });
    const { chat, alice, ...scene } = await stage({ tools: [lookup] });
    scene.script(
      call("delegate", { task: "Check" }),
      call("lookup", { order: 1 }),
      call("lookup", { order: 2 }),
    );
    const thread = await chat.mention(alice, scene.support, REQUEST);
    await until(() => expect(lookup.runs).toHaveLength(2));
    await chat.say(alice, thread, "stop");
    await scene.see(thread, "Stopped.");
    await until(() => expect(lookup.contexts[1].signal.aborted).toBe(true));
    const records = await until(async () => {
      const found = await latestAudit(scene.store(), { limit: 9 });
      expect(found).toHaveLength(3);
      return found;
    });
    const { callId } = records.find(({ tool }) => tool === "delegate");
    expect(records.filter(({ helperOf }) => helperOf === callId).map(({ outcome }) => outcome)).toEqual([
      "ok",
      "cancelled",
    ]);
  });
});
