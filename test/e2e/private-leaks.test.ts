import { describe, expect, it } from "vitest";
import { ToolError } from "../../src/index.js";
import { ownAccounts, SECRET } from "../support/own-accounts.js";
import { allText, type Cast, call, calls, type Deployment, until } from "../support/scene.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";
import type { Spot } from "../support/workplace.js";
import { CONSOLE, stageWeb } from "../web/http/support.js";

const ANSWER = `You have ${SECRET}.`;
const MINE = call("tracker__my_issues");

/** Alice asks in a Slack channel, in which Bob then looks everywhere that he can. */
async function stageAlice(yaml: (cast: Cast) => string = () => "", { tools }: Deployment = {}) {
  const { toolSource, work } = ownAccounts();
  const scene = await stageWeb({ toolSource, tools, yaml: (cast) => CONSOLE + yaml(cast) });
  const { chat, alice, bob } = scene;
  const dm = { channel: "" };

  async function ask(...script: Parameters<typeof scene.script>): Promise<Spot> {
    scene.script(...script);
    return chat.mention(alice, scene.support, "see to my issues");
  }
  async function inDm(text: string, button?: string) {
    Object.assign(dm, await until(() => chat.dmOf(alice) ?? expect.fail("There is no DM.")));
    return button ? scene.card(dm, button, text) : scene.see(dm, text);
  }
  async function expectNoLeak(thread: Spot): Promise<void> {
    const asked = scene.ai.requests.length;
    const word = `Heard ${asked}`;
    scene.script(`${word} here.`, `${word} there.`);
    await chat.say(bob, thread, "what was that about?", { mention: true });
    await scene.see(thread, `${word} here.`);
    const other = await chat.mention(bob, scene.support, "what is new?");
    await scene.see(other, `${word} there.`);
    for (const command of ["audit", "approvals"]) await chat.say(bob, thread, command, { mention: true });
    await scene.status(bob, thread);
    await scene.see(thread, "Latest tool calls");
    await scene.whispered(bob, /waits for you|Waiting for you/);

    const { conversations } = (await scene.ask("/api/operator/conversations")).body;
    const routes = ["approvals", ...conversations.map(({ id }) => `conversations/${id}/timeline`)];
    const seen = {
      channels: [thread, other, { channel: scene.support }, { channel: scene.ops }].map((spot) =>
        chat.messages(spot),
      ),
      whispers: chat.whispers(bob),
      model: scene.ai.requests.slice(asked).map(({ body }) => body),
      operator: await Promise.all(
        routes.map(async (route) => (await scene.ask(`/api/operator/${route}`)).body),
      ),
      metrics: (await scene.ask("/metrics")).text,
      logs: scene.logs,
    };
    for (const [where, all] of Object.entries(seen))
      expect(
        JSON.stringify(all).match(new RegExp(`.{0,200}${SECRET}.{0,50}`, "i"))?.[0],
        where,
      ).toBeUndefined();
  }
  return { ...scene, work, ask, inDm, expectNoLeak };
}

describe("nothing from a person's account reaches anyone else", () => {
  it("through a plan that is reworded, calls side by side, or a shared tool's arguments", async () => {
    const scene = await stageAlice(() => "tools: {refund: {approval: never}}", {
      tools: [lookupTool(), refundTool()],
    });
    const steps = [
      { id: "a", purpose: "Look", tool: "lookup", args: { order: 1 } },
      { id: "b", purpose: "List", tool: "tracker__my_issues", args: {} },
      { id: "c", purpose: "Decide" },
    ];
    const thread = await scene.ask(
      call("plan", { title: "Tidy", steps }),
      calls(
        ["plan", { title: SECRET, steps: [{ id: "c", purpose: SECRET }] }],
        ["refund", { order: 1, note: SECRET }],
        ["remember", { text: SECRET }],
        ["schedule", { text: SECRET, kind: "reminder", cron: "0 9 * * *" }],
      ),
      ANSWER,
    );
    const answer = await scene.inDm(ANSWER, "Share");
    await scene.expectNoLeak(thread);

    await scene.chat.click(scene.alice, answer, "Share");
    await scene.see(thread, ANSWER);
    scene.script("Now I know.");
    await scene.see(await scene.chat.mention(scene.bob, scene.support, "and now?"), "Now I know.");
    expect(allText(scene.ai.requests.at(-1))).toContain(ANSWER);
  });

  it("through a card that waits, a correction typed meanwhile, or stop", async () => {
    const scene = await stageAlice(
      ({ bob }) =>
        `tools: {tracker__close_issue: {title: "Close {id}", subject: [id]}, tracker__reopen_issue: {approval: {approvers: [${bob}]}}}`,
    );
    const thread = await scene.ask(MINE, call("tracker__close_issue", { id: SECRET }));
    await scene.inDm(SECRET, "Approve");
    await scene.expectNoLeak(thread);

    scene.script("Then I won't.");
    await scene.chat.say(scene.alice, thread, "no, leave it", { mention: true });
    await Promise.all([scene.see(thread, "Then I won't."), scene.inDm("Withdrawn")]);
    expect(allText(scene.ai.requests.at(-1))).not.toContain(SECRET);

    const [started, finish] = [gate(), gate<string>()];
    scene.work.close_issue = () => {
      started.open();
      return finish.opened;
    };
    const next = await scene.ask(MINE, call("tracker__close_issue", { id: SECRET }));
    await scene.chat.click(scene.alice, await scene.inDm(SECRET, "Approve"), "Approve");
    await started.opened;
    await scene.chat.say(scene.alice, next, "stop");
    await scene.inDm("has already started");
    finish.open(`closed ${SECRET}`);
    await scene.inDm(`closed ${SECRET}`);
    await scene.expectNoLeak(next);
  });

  it.each([
    ["in the thread", () => ""],
    ["in the approvers' channel", ({ ops }: Cast) => `, channel: ${ops}`],
  ])(
    "through a card %s: its preview, a failure, an unknown outcome or a late result",
    async (_where, route) => {
      const scene = await stageAlice(
        (cast) =>
          `tools: {tracker__close_issue: {timeout: 1s, preview: {tool: tracker__my_issues}, approval: {approvers: [${cast.bob}]${route(cast)}}}}`,
      );
      const late = gate<string>();
      const outcomes = [
        () => Promise.reject(new ToolError(`${SECRET} is locked`)),
        () => Promise.reject(new Error(`${SECRET} broke`)),
        () => late.opened,
      ];
      scene.work.close_issue = () => outcomes.shift()?.();
      const thread = await scene.ask(
        call("tracker__close_issue", { id: "1" }),
        call("tracker__close_issue", { id: "2" }),
        ANSWER,
      );
      const spot = route(scene) ? { channel: scene.ops } : thread;
      const press = async (label: string) =>
        scene.chat.click(scene.bob, await scene.card(spot, label), label);
      await press("Approve");
      await scene.see(spot, "It failed");
      await press("Approve");
      await scene.inDm(`${SECRET} broke`);
      await press("Run again");
      await scene.inDm("timed out");
      await until(() => expect(scene.texts(spot).filter((text) => text.includes("Did "))).toHaveLength(2));
      await press("Give up");
      await scene.inDm(ANSWER, "Share");
      late.open(`${SECRET} closed late`);
      await scene.inDm("closed late");
      await scene.expectNoLeak(thread);
    },
  );

  it("through an undo", async () => {
    const scene = await stageAlice(
      ({ bob }) =>
        `tools: {tracker__close_issue: {undo: {tool: tracker__reopen_issue, args: {id: "{result.id}"}}, approval: {approvers: [${bob}]}}}`,
    );
    const { chat, alice, bob } = scene;
    const thread = await scene.ask(call("tracker__close_issue", { id: "1" }), ANSWER);
    await chat.click(bob, await scene.card(thread), "Approve");
    const done = await scene.card(thread, "Undo");
    await scene.inDm(ANSWER, "Share");
    await chat.click(bob, done, "Undo");
    await scene.whispered(bob, "Only its requester can undo");
    await chat.click(alice, done, "Undo");
    await chat.click(alice, await scene.inDm(`${SECRET}-7`, "Approve"), "Approve");
    await Promise.all([scene.inDm(`Reopened ${SECRET}`, "Share"), scene.see(thread, "Undone")]);
    await scene.expectNoLeak(thread);
  });

  it("through the routed card of a request made in a DM: its failure or its undo", async () => {
    const scene = await stageAlice(
      ({ bob, ops }) =>
        `tools: {tracker__close_issue: {undo: {tool: tracker__reopen_issue, args: {id: "{result.id}"}}, approval: {approvers: [${bob}], channel: ${ops}}}}`,
    );
    const { chat, alice, bob } = scene;
    const ops = { channel: scene.ops };
    scene.work.close_issue = ({ id }) =>
      id === "a" ? Promise.reject(new ToolError(SECRET)) : { id: `${SECRET}-7` };
    for (const [id, ending] of [
      ["a", "It failed"],
      ["b", "Done."],
    ] as const) {
      await chat.dm(alice, `run tracker__close_issue id=${id}`);
      await chat.click(bob, await scene.card(ops), "Approve");
      await scene.see(ops, ending);
    }
    await chat.click(alice, await scene.card(ops, "Undo"), "Undo");
    await scene.see(ops, "has asked to undo");
    expect(scene.texts(ops).join()).not.toContain(SECRET);
    await chat.click(alice, await scene.inDm(`${SECRET}-7`, "Approve"), "Approve");
    await Promise.all([scene.inDm(`Reopened ${SECRET}`), scene.see(ops, "Undone")]);
    expect(scene.texts(ops).join()).not.toContain(SECRET);
  });

  it("through an edit that takes a private card to other approvers", async () => {
    const scene = await stageAlice(
      ({ bob }) =>
        `tools: {tracker__close_issue: {approval: [{when: {amount: {gt: 100}}, approvers: [${bob}]}, {}]}}`,
    );
    const thread = await scene.ask(MINE, call("tracker__close_issue", { id: SECRET, amount: 1 }));
    await scene.chat.click(scene.alice, await scene.inDm(SECRET, "Edit…"), "Edit…", {
      Id: "7",
      Amount: "500",
    });
    await scene.card(thread, "Approve", "Edited");
    await scene.expectNoLeak(thread);
  });

  it("through the sources that the guard names on a later card", async () => {
    const scene = await stageAlice(() => "guard: true", { tools: [refundTool()] });
    const file = { name: "a.txt", mimeType: "text/plain", bytes: Buffer.from("hello") };
    scene.script(MINE, call("read_attachment", { id: SECRET }), ANSWER, call("refund", { order: 1 }));
    const thread = await scene.chat.mention(scene.alice, scene.support, "compare", { files: [file] });
    await scene.inDm(ANSWER, "Share");
    await scene.chat.say(scene.carol, thread, "refund 1", { mention: true });
    await scene.card(thread);
    await scene.expectNoLeak(thread);
  });

  it("through a summary of the thread or the channel", async () => {
    const scene = await stageAlice(() => "model: {contextTokens: 4000}");
    const thread = await scene.ask(MINE, ANSWER);
    await scene.inDm(ANSWER, "Share");
    const asked = scene.ai.requests.length;
    const summaries = () => scene.ai.requests.filter(({ system }) => system.startsWith("Summarise"));
    scene.ai.respond = (request) => `Noted ${/note\d+(?!.*note\d)/s.exec(allText(request))}.`;
    for (let index = 0; index < 12 && summaries().length === 0; index++) {
      await scene.chat.say(scene.bob, thread, `note${index} ${"and so on ".repeat(150)}`, { mention: true });
      await scene.see(thread, `Noted note${index}.`);
    }
    expect(allText(summaries()[0])).toContain("see to my issues");
    expect(scene.ai.requests.slice(asked).map(allText).join()).not.toContain(SECRET);
  });

  it("through an error of the tool or the model, or the run command", async () => {
    const scene = await stageAlice();
    scene.work.my_issues = () => Promise.reject(new Error(`${SECRET} broke`));
    const thread = await scene.ask(MINE, call(`${SECRET}_tool`), {
      status: 401,
      error: { message: `Bad input: ${SECRET}` },
    });
    await until(() =>
      expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "turn", state: "failed" })),
    );
    await scene.chat.say(scene.alice, thread, "run tracker__my_issues", { mention: true });
    await scene.inDm(`${SECRET} broke`, "Share");
    await scene.expectNoLeak(thread);
  });
});

it("lets its requester's next private request, and no other, read an answer that was not shared", async () => {
  const { chat, alice, ask, inDm, expectNoLeak, ...scene } = await stageAlice();
  const thread = await ask(MINE, "You have a zebra crossing.", MINE, "Still that one.");
  await inDm("crossing", "Share");
  await chat.say(alice, thread, "more on the first one");
  await inDm("Still that one.", "Share");
  expect(scene.ai.requests.slice(2).map((asked) => allText(asked).includes("crossing"))).toEqual([
    false,
    true,
  ]);
  await expectNoLeak(thread);
});
