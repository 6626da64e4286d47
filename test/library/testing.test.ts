import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ModelError, ToolFile, z } from "../../src/index.js";
import { type ChatOptions, scriptedModel, startChat } from "../../src/testing/index.js";
import { writeFiles } from "../config/support.js";
import { gate, lookupTool, refundTool } from "../support/tools.js";

async function open(options: ChatOptions) {
  const chat = await startChat(options);
  onTestFinished(() => chat.close());
  return { chat, alice: chat.person("Alice") };
}

function folderOf(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "errand-kit-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}

test("a tool reads the files that come with a message, and its own can be read back", async () => {
  const data = Buffer.of(0x89, 0, 0xff);
  const lookup = lookupTool({
    execute: (_args, { attachments }) =>
      Promise.all(
        attachments.map(async ({ name, mimeType, read }) => new ToolFile(name, await read(), mimeType)),
      ),
  });
  const { alice } = await open({
    tools: [lookup],
    model: scriptedModel({ tool: "lookup", args: { order: 1 } }, "Done."),
  });
  const said = await alice.say("copy", {
    files: [
      { name: "a.csv", data: "é,1" },
      { name: "b.bin", data },
    ],
  });
  expect(said.flatMap(({ file }) => file ?? [])).toEqual([
    { name: "a.csv", data: Buffer.from("é,1") },
    { name: "b.bin", data },
  ]);
  await expect(alice.say("", { files: [{ name: "c", data: Buffer.alloc(20_000_001) }] })).rejects.toThrow(
    "20 MB",
  );
});

test.each([
  ["slack", "S012LEADS", "C012AB3CD"],
  ["discord", "123456789012345678", "876543210987654321"],
] as const)("two of a group approve in their own channel on %s", async (platform, leads, channel) => {
  const refund = refundTool();
  const settings = { tools: { refund: { approval: { approvers: [leads], quorum: 2, channel } } } };
  const { chat, alice } = await open({ platform, settings, tools: [refund] });
  const [bob, carol] = ["Bob", "Carol"].map((name) => chat.person(name, { groups: [leads] }));

  await alice.say("run refund order=1", { channel: "#support" });
  const [card] = chat.cards;
  expect(card).toMatchObject({ kind: "approval", channel, pings: [leads] });
  expect(await alice.press("Approve")).toMatchObject([{ onlyFor: alice.id }]);
  expect(await bob.press("Approve")).toContainEqual(chat.cards[0]);
  expect(refund.runs).toEqual([]);

  await carol.say("approve", { channel });
  expect(await chat.calls()).toMatchObject([{ tool: "refund", outcome: "ok", approvers: ["Bob", "Carol"] }]);
  expect(await carol.press("Approve", { card })).toMatchObject([{ onlyFor: "Carol" }]);
  expect(refund.runs).toHaveLength(1);
});

test("channel, guest and server rules apply", async () => {
  const settings = "{access: {allow: {servers: [T012AB3CD]}}, channels: {ops: {tools: [refund]}}}";
  const { chat, alice } = await open({ settings, server: "T012AB3CD", tools: [lookupTool(), refundTool()] });
  await alice.say("run lookup order=1", { channel: "ops" });
  await chat.person("Gus", { guest: true }).say("run lookup order=2");
  expect((await alice.say("run lookup order=3", { channel: "dm" })).at(-1)).toMatchObject({ channel: "dm" });
  expect((await chat.calls()).filter(({ outcome }) => outcome === "ok")).toMatchObject([
    { args: { order: 3 } },
  ]);
});

test("buttons are picked by card and filled in, and a wrong press says what to do", async () => {
  const ask = { tool: "ask_user", args: { question: "Which?", options: ["Red", "Blue"] } };
  const model = scriptedModel(ask, ask, ({ messages }) => `Heard ${messages.at(-1)?.text}`);
  const { alice } = await open({ model });
  const [card] = await alice.say("one");
  await alice.say("two", { thread: "2" });

  await expect(alice.press("Green")).rejects.toThrow(/no "Green" button.*Which\?.*\[Red\]/s);
  await expect(alice.press("Red")).rejects.toThrow("Pass { card }");
  await expect(alice.press("Other…", { card })).rejects.toThrow("Pass { text }");
  const answered = await alice.press("Other…", { card, text: "Teal" });
  expect(answered.at(-1)).toMatchObject({ thread: "1", text: expect.stringMatching(/^Heard .*Teal/s) });
});

test("a card is edited through its fields, and one that offers Undo no longer waits", async () => {
  const refund = refundTool({
    schema: z.object({ order: z.number(), amount: z.number(), method: z.enum(["card", "cash"]).optional() }),
    preview: () => "Nothing refunded yet",
    undo: { tool: "charge", args: { order: "{order}" } },
  });
  const settings = "tools: {charge: {approval: never}}";
  const { chat, alice } = await open({ settings, tools: [refund, refundTool({ name: "charge" })] });
  await alice.say("run refund order=1 amount=30 method=cash");
  expect(chat.cards[0].text).toMatch(/amount: 30.*Nothing refunded yet/s);

  await expect(alice.press("Edit…")).rejects.toThrow("Pass { values }");
  await expect(alice.press("Edit…", { values: { sum: 1 } })).rejects.toThrow("It has order, amount, method");
  await expect(alice.press("Edit…", { values: { method: "gold" } })).rejects.toThrow("It has card, cash");
  await expect(alice.press("Edit…", { values: { order: null } })).rejects.toThrow("needs a value");
  await expect(alice.press("Approve", { values: { amount: 1 } })).rejects.toThrow("takes no values");
  expect(await alice.press("Edit…", { values: { amount: "lots" } })).toMatchObject([{ onlyFor: "Alice" }]);
  await alice.press("Edit…", { values: { amount: 100, method: null } });
  expect(chat.cards).toMatchObject([{ text: expect.stringContaining("amount: 100") }]);

  await alice.press("Approve");
  expect(chat.cards).toEqual([]);
  await alice.press("Undo");
  expect(await chat.calls()).toEqual([
    { tool: "refund", args: { order: 1, amount: 100 }, outcome: "ok", approvers: ["Alice"] },
    { tool: "charge", args: { order: 1, amount: 10 }, outcome: "ok", approvers: [] },
  ]);
  await expect(alice.press("Undo")).rejects.toThrow('no "Undo" button');
});

test("a fault in the script fails the test, and a ModelError only the turn", async () => {
  const throwing = (error: Error) => () => Promise.reject(error);
  const model = scriptedModel(throwing(new ModelError("quota", "Broke")), throwing(new Error("Not so")));
  const { chat, alice } = await open({ model });
  expect(await alice.say("one")).toMatchObject([{ text: expect.stringContaining("quota") }]);
  await expect(alice.say("two")).rejects.toThrow("Not so");
  await expect(alice.say("three")).rejects.toThrow(/no reply 3.*three/s);
  await chat.close();
  await expect(alice.say("four")).rejects.toThrow("closed");
});

test("someone can speak while the bot works", async () => {
  const started = gate();
  const lookup = lookupTool({ execute: () => new Promise(() => started.open()) });
  const { chat, alice } = await open({ tools: [lookup] });
  const working = alice.say("run lookup order=1");
  await started.opened;
  await Promise.all([working, alice.say("stop")]);
  expect(await chat.calls()).toMatchObject([{ outcome: "cancelled" }]);
});

test("a summary takes no reply from the script", async () => {
  const replies = Array.from({ length: 6 }, (_, index) => `Reply ${index}.`);
  const said: string[] = [];
  const note = (_fields: object, message: string) => void said.push(message);
  const log = { debug: note, info: note, warn: note, error: note };
  const { chat, alice } = await open({
    model: scriptedModel(...replies),
    settings: "model: {contextTokens: 8000}",
    log,
  });
  for (const _ of replies) await alice.say("tea ".repeat(600));
  await expect.poll(() => said).toContain("summarised");
  expect(chat.messages.map(({ text }) => text)).toEqual(replies);
});

test("a folder lends its documents and skills, but not its secrets, servers or data", async () => {
  const folder = folderOf({
    ".env": "REDIS_URL=this is no URL\nPAYMENTS_KEY=real",
    "mcp.json": "this is no JSON",
    "errand.yaml": `http: {console: true}\ntools:\n  refund: {description: Refunds., command: [node, -p, "'\${PAYMENTS_KEY}'"]}`,
    "knowledge/tea.md": "Steep sencha for one minute.",
    "skills/brew/SKILL.md": "---\nname: brew\ndescription: Brews tea.\n---\nWarm the pot.",
  });
  const before = readdirSync(folder, { recursive: true });
  await expect(startChat({ folder })).rejects.toThrow("PAYMENTS_KEY");

  const { alice } = await open({ folder, tools: [refundTool()] });
  expect((await alice.say("run search_knowledge query=sencha")).at(-1).text).toContain("one minute");
  expect((await alice.say("run load_skill name=brew")).at(-1).text).toContain("Warm the pot");

  const declared = await open({ folder, env: { PAYMENTS_KEY: "fake" } });
  expect(await declared.alice.say("run refund")).toMatchObject([{ kind: "approval" }]);
  await declared.chat.close();
  expect(readdirSync(folder, { recursive: true })).toEqual(before);
  expect(process.env.PAYMENTS_KEY).toBeUndefined();
});
