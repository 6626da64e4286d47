import { expect, it } from "vitest";
import { slack } from "../../src/adapters/slack/platform.js";
import { SILENT_LOG as log } from "../../src/config/log.js";
import { allText, call, stage, until } from "../support/scene.js";
import type { SlackStandIn } from "../support/slack/index.js";
import { FIRST_MANIFEST, MANIFEST, withoutAgentFeature } from "../support/slack/manifest.js";
import { refundTool } from "../support/tools.js";

const GREETING = "greeting: {text: Welcome aboard., prompts: [Where is order 7?]}";

async function doctorOf({ env }: SlackStandIn, tryCards = false) {
  const config = { botToken: env.SLACK_BOT_TOKEN ?? "", apiUrl: env.SLACK_API_URL };
  const context = {
    settings: undefined,
    approvals: { approvers: [], channels: [] },
    isAlone: true,
    tryCards,
    log,
  };
  const lines: string[] = [];
  for await (const { status, message } of slack.check(config, context)) lines.push(`${status}: ${message}`);
  return lines.join("\n");
}

it("the Home tab has the cards that I can read, whose buttons and forms work", async () => {
  const refund = refundTool();
  const scene = await stage({
    tools: [refund],
    yaml: ({ bob, carol }) => `tools: {refund: {approval: {approvers: [${bob}, ${carol}]}}}`,
  });
  const { chat, alice, bob, carol, support, ops } = scene;
  const shows = (person: string, wanted: RegExp) =>
    until(() => expect(chat.home(person).text).toMatch(wanted));
  chat.restrictChannel(ops, [alice, bob]);
  scene.script(call("refund", { order: 11 }), call("refund", { order: 22 }), "Refunded.", (asked) =>
    allText(asked).includes("too old") ? "Denied as too old." : "?",
  );
  const open = await chat.mention(alice, support, "refund 11");
  await scene.card(open);
  const closed = await chat.mention(alice, ops, "refund 22");
  await scene.card(closed);

  const [, , carolsDm] = [alice, bob, carol].map((person) => chat.openTab(person, "home"));
  await shows(alice, /Your requests.*waits for approval.*Your usage/s);
  await shows(bob, /Order: 11.*Order: 22/s);
  await shows(carol, /Order: 11/);
  expect(chat.home(carol).text).not.toContain("Order: 22");

  const pressedAt = performance.now();
  await chat.clickHome(bob, "Approve");
  await until(() => expect(chat.home(bob).text).not.toContain("Order: 11"));
  // Any sooner, and a double click would approve the card that moves up.
  expect(performance.now() - pressedAt).toBeGreaterThan(500);
  await scene.see(open, "Refunded.");
  await chat.clickHome(
    bob,
    chat.home(bob).buttons.find((label) => label.includes("reason")) ?? "",
    "too old",
  );
  await scene.see(closed, "Denied as too old.");
  await until(() => expect(chat.home(bob).buttons).toEqual([]));

  await chat.clickHome(carol, "Approve");
  await until(() => expect(scene.texts(carolsDm ?? open)).toHaveLength(1));
  await until(() => expect(chat.home(carol).buttons).toEqual([]));
  expect(refund.runs).toHaveLength(1);
});

it("a first DM has a greeting, once, and suggested prompts", async () => {
  const scene = await stage({ yaml: GREETING });
  const { chat, alice, bob } = scene;
  const bobsDm = await chat.dm(bob, "help");
  await scene.see(bobsDm, "commands");
  chat.openTab(bob, "messages");
  chat.openTab(alice, "messages");
  const dm = chat.openTab(alice, "messages");
  await scene.see(dm, "Welcome aboard.");
  await until(() => expect(chat.calls("assistant.threads.setSuggestedPrompts")).toBe(3));
  await scene.stop();
  expect([scene.texts(dm), chat.suggestedPrompts(dm)]).toEqual([["Welcome aboard."], ["Where is order 7?"]]);
  expect(scene.texts(bobsDm)).toHaveLength(1);
});

it("Ask Errand answers in the DM about a message and its files, also where Errand is no member", async () => {
  const scene = await stage();
  const { chat, alice, bob, ops } = scene;
  chat.changeChannel(ops, { is_member: false });
  const files = [chat.addFile({ name: "trace.txt", mimeType: "text/plain", bytes: Buffer.from("E_DISK") })];
  const text = `<@${alice}> a &lt; b ${"and so on ".repeat(400)}END`;
  const ts = chat.postRaw(bob, { channel: ops }, text, { subtype: "file_share", files });
  let prompt = "";
  scene.script((asked) => {
    prompt = allText(asked);
    return "The disk is full.";
  });
  expect(await chat.useShortcut(alice, "Ask Errand", ops, ts, "what broke?")).toBe(true);
  await chat.repeatLastEvent();
  const dm = chat.dmOf(alice) ?? { channel: "" };
  await scene.see(dm, "The disk is full.");
  expect(prompt).toMatch(/what broke\?.*from="Bob.*replies to this[^<]*@Alice a < b (and so on ){400}END/s);
  expect(prompt).toContain("E_DISK");
  await scene.status(alice, dm);
  expect([scene.texts(dm).length, scene.texts({ channel: ops, thread: ts })]).toEqual([2, []]);
});

it("an app from the first manifest works as before, and doctor says what it is missing", async () => {
  const scene = await stage();
  const { chat, alice } = scene;
  chat.install(FIRST_MANIFEST);
  await scene.restart();
  scene.script("Hello.");
  chat.openTab(alice, "messages");
  const dm = await chat.dm(alice, "hi");
  await scene.see(dm, "Hello.");
  expect(scene.texts(dm)).toEqual(["Hello."]);
  expect(JSON.stringify(scene.logs)).not.toMatch(/Slack app lacks|Could not/);
  const found = await doctorOf(chat);
  expect(found).toMatch(/warning: .*no Home tab.*Paste slack-manifest.yaml.*\nwarning: .*mpim:read/);
  expect(found).not.toContain("failure");
});

it("guests get in once the agent feature is taken out of the manifest, as doctor says", async () => {
  const scene = await stage({ yaml: GREETING });
  const { chat } = scene;
  const gil = chat.addPerson("Gil", { guest: true });
  chat.install(MANIFEST);
  await expect(chat.dm(gil, "hi")).rejects.toThrow("agent feature");
  expect(await doctorOf(chat)).toMatch(/info: .*no guest.*marked "agent feature"/);

  chat.install(withoutAgentFeature());
  await scene.restart();
  const dm = chat.openTab(gil, "messages");
  await scene.see(dm, "Welcome aboard.\n\n- Where is order 7?");
  scene.script("Hello.");
  await scene.see(await chat.dm(gil, "hi"), "Hello.");
  expect(chat.calls("assistant.threads.setSuggestedPrompts")).toBe(0);
  expect(await doctorOf(chat)).toContain("guests can use Errand");
});

it("doctor offers to try each kind of card, posts none, and names one that Slack refuses", async () => {
  const { chat } = await stage();
  expect(await doctorOf(chat)).toContain("errand doctor --try-cards");
  expect(chat.calls("blocks.validate")).toBe(0);
  expect(await doctorOf(chat, true)).toContain("ok: Slack accepts all 11 kinds");
  chat.failValidationOf("header");
  expect((await doctorOf(chat, true)).match(/failure.*/g)).toEqual([
    expect.stringContaining("the Home tab (unsupported type at /0/type)"),
  ]);
  chat.api.refusals.set("blocks.validate", "unknown_method");
  expect(await doctorOf(chat, true)).toContain("warning: Not all cards could be tried");
  expect(chat.calls("chat.postMessage", "views.open", "views.publish")).toBe(0);
});
