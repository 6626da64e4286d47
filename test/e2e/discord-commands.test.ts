import { expect, it } from "vitest";
import { discord } from "../../src/adapters/discord/platform.js";
import { createLog } from "../../src/config/log.js";
import { allText, call, STORES, stage, until } from "../support/scene.js";
import { refundTool } from "../support/tools.js";

const REGISTER = "POST /applications/:id/commands";
const FINISH = "PATCH /webhooks/:id/:token/messages/@original";

it("registers only what differs, keeps others' commands, runs if refused, and has doctor say so", async () => {
  const scene = await stage({ platform: "discord" });
  const { chat } = scene;
  async function doctorSays() {
    const config = { token: chat.env.DISCORD_TOKEN, apiUrl: chat.env.DISCORD_API_URL };
    const approvals = { approvers: [], channels: [] };
    const context = { settings: undefined, approvals, isAlone: true, log: createLog({ secrets: [] }) };
    const messages: string[] = [];
    for await (const { message } of discord.check(config, context)) messages.push(message);
    return messages.join("\n");
  }
  await until(() => expect(chat.commandNames()).toEqual(["errand", "Ask Errand"]));
  expect(await doctorSays()).toContain("are registered");

  chat.registerCommand({ type: 1, name: "roll", description: "Roll a die" });
  chat.registerCommand({ type: 1, name: "errand", description: "An older form" });
  chat.intercept = (route) => (route === REGISTER ? { type: "server_error" } : undefined);
  await scene.restart();
  await until(() => expect(JSON.stringify(scene.logs)).toContain("Could not register"));
  await scene.status(scene.alice, chat.openDm(scene.alice));
  expect(await doctorSays()).toContain("are not registered");

  chat.intercept = undefined;
  await scene.restart();
  await until(async () => expect(await doctorSays()).toContain("are registered"));
  expect([chat.calls(REGISTER), chat.commandNames()]).toEqual([4, ["errand", "Ask Errand", "roll"]]);
});

it("answers each command privately, and once among replicas", async () => {
  const store = STORES.at(-1);
  const scene = await stage({
    platform: "discord",
    store,
    tools: [refundTool()],
    yaml: ({ leads }) => `
greeting: {text: Welcome aboard., prompts: [Where is my order?]}
tools: {refund: {approval: {approvers: ["${leads}"]}}}`,
  });
  const { chat, alice, bob, carol, support, ops } = scene;
  await until(() => expect(chat.commandNames()).toHaveLength(2));
  chat.restrictChannel(support, [alice, bob]);
  scene.script(call("refund", { order: 7 }));
  const thread = await chat.mention(alice, support, "refund order 7");
  await scene.card(thread);
  if (store === "redis") await scene.addReplica();

  let used = 0;
  async function use(person: string, name: string) {
    const before = chat.whispers(person).length;
    expect(await chat.slash(person, { channel: ops }, `/errand ${name}`)).toBe(true);
    used += 1;
    await until(() => expect(chat.whispers(person).length).toBeGreaterThan(before));
    return chat.whispers(person)[before];
  }
  for (const [name, expected] of Object.entries({
    help: /Welcome aboard.*Where is my order\?.*Ask Errand.*`usage`/s,
    approvals: /refund/,
    schedules: /schedule/i,
    accounts: /account/,
    usage: /Tokens used today/,
    memory: /No facts/,
    tools: /`refund order=/,
    status: /Store:/,
    home: RegExp(`Waiting for you.*<#${thread.thread}>: Refund an order.*order: \\d.*Your schedules`, "s"),
  })) {
    expect(await use(bob, name)).toMatch(expected);
  }
  expect(await use(carol, "home")).toMatch(/^\*\*Your requests/);
  await until(() =>
    expect(chat.calls("POST /interactions/:id/:token/callback")).toBe(chat.connections() * used),
  );
  await scene.stop();
  expect([chat.calls(FINISH), chat.calls(REGISTER), scene.texts({ channel: ops })]).toEqual([used, 2, []]);
});

it("answers a question, and one about a message and its file, in the asker's DM", async () => {
  const scene = await stage({ platform: "discord" });
  const { chat, alice, bob, carol, support } = scene;
  const [top, dm] = [{ channel: support }, chat.openDm(alice)];
  await until(() => expect(chat.commandNames()).toHaveLength(2));
  const prompts: string[] = [];
  scene.ai.respond = (asked) => `Answer ${prompts.push(allText(asked))}.`;

  await chat.slash(alice, top, "/errand ask", { question: "what did I miss?" });
  await scene.see(dm, "Answer 1.");
  await scene.whispered(alice, `our DM: <#${dm.channel}>`);
  expect(prompts[0]).toMatch(RegExp(`what did I miss\\?.*${support}`, "s"));

  const files = [{ name: "trace.txt", mimeType: "text/plain", bytes: Buffer.from("disk quota exceeded") }];
  const id = chat.write(bob, top, "The export failed", { files });
  expect(await chat.useMenu(alice, top, id, "Ask Errand", "why?")).toBe(true);
  await scene.see(dm, "Answer 2.");
  expect(prompts[1]).toMatch(/why\?.*Bob.*replies to this.*The export failed/s);
  expect(prompts[1]).toContain("disk quota exceeded");
  expect(scene.texts(dm)).toEqual([
    expect.stringContaining("what did I miss?"),
    "Answer 1.",
    expect.stringContaining(chat.linkTo(top, id)),
    "Answer 2.",
  ]);

  chat.closeDms(carol);
  await chat.useMenu(carol, top, id, "Ask Errand", "why?");
  await scene.whispered(carol, "Allow direct messages");
  expect([prompts.length, scene.texts(top)]).toEqual([2, []]);
});
