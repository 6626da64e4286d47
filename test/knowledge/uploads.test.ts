import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { search } from "../../src/cli/search.js";
import { RefusedError } from "../../src/ports/errors.js";
import { folderWith, writeFiles } from "../config/support.js";
import { botWith, GENERAL, HR, open, shelfIn } from "./support.js";

const bytes = (text: string) => Buffer.from(text);

it("shares an upload with every replica, and with no process that has another shelf", async () => {
  const folder = folderWith();
  const shelf = await shelfIn(folder);
  const bot = open(folder, { shelf });
  const replica = open(folderWith(), { shelf });
  const chat = open(folder, { shelf: await shelfIn(folder, "data/chat") });
  await replica.knowledge.indexed();

  await Promise.all([
    bot.knowledge.save("tea.md", bytes("oolong"), GENERAL),
    chat.knowledge.save("tea.md", bytes("sencha"), GENERAL),
  ]);
  expect([await bot.find("oolong"), await bot.find("sencha")]).toEqual([["tea.md"], []]);
  expect([await chat.find("oolong"), await chat.find("sencha")]).toEqual([[], ["tea.md"]]);
  await expect.poll(() => replica.find("oolong")).toEqual(["tea.md"]);

  await chat.knowledge.remove("tea.md", GENERAL);
  expect([await chat.find("sencha"), await bot.find("oolong")]).toEqual([[], ["tea.md"]]);
  await bot.knowledge.remove("tea.md", GENERAL);
  expect(await shelf.list()).toEqual(new Map());
  await replica.knowledge.indexed();
  expect([await replica.find("oolong"), replica.knowledge.hasDocuments()]).toEqual([[], false]);
});

it("replaces and hides files on the server, and refuses what it must", async () => {
  const folder = botWith({ "tea.md": "tea one", "hr/pay.md": "salary", "linked.md": "salary" });
  symlinkSync("../linked.md", join(folder, "knowledge/hr/linked.md"));
  const shelf = await shelfIn(folder);
  const { knowledge, find } = open(folder, { shelf });
  const teas = async () => (await knowledge.search("tea", { limit: 5 })).map(({ text }) => text);
  await knowledge.indexed();

  await knowledge.save("tea.md", bytes("tea two"), GENERAL);
  expect(await teas()).toEqual(["tea two"]);
  await knowledge.remove("tea.md", GENERAL);
  expect(await teas()).toEqual([]);
  await expect(knowledge.remove("tea.md", GENERAL)).rejects.toThrow("no document tea.md");
  writeFiles(folder, { "knowledge/tea.md": "tea three" });
  await knowledge.indexed();
  expect(await teas()).toEqual(["tea three"]);
  await knowledge.remove("tea.md", GENERAL);
  await knowledge.save("tea.md", bytes("tea four"), GENERAL);
  expect(await teas()).toEqual(["tea four"]);

  await knowledge.save("knowledge/HR/bonus.md", bytes("bonus"), HR);
  await knowledge.save("linked.md", bytes("bonus"), HR);
  expect([(await find("bonus", HR)).sort(), await find("bonus", GENERAL)]).toEqual([
    ["HR/bonus.md", "linked.md"],
    [],
  ]);

  const before = await shelf.list();
  const badPaths = [
    "",
    "../a.md",
    "/a.md",
    "a//b.md",
    "x/../hr/a.md",
    ".a.md",
    "hr /a.md",
    "h\u200br/a.md",
    "a\0.md",
  ];
  for (const path of [...badPaths, "hr/a.md", "Hr\\a.md", "linked.md", "a.exe"]) {
    await expect(knowledge.save(path, bytes("text"), GENERAL), path).rejects.toThrow(RefusedError);
  }
  for (const path of [...badPaths, "hr/pay.md", "HR/bonus.md", "linked.md", "missing.md"]) {
    await expect(knowledge.remove(path, GENERAL), path).rejects.toThrow("can see no document");
  }
  await expect(knowledge.save("a.md", Buffer.alloc(10 * 2 ** 20 + 1, "a"), HR)).rejects.toThrow("10 MB");
  expect(await shelf.list()).toEqual(before);

  for (let n = before.size; n < 200; n++) await shelf.put(`${n}.txt`, { base64: btoa("filler") });
  await expect(knowledge.save("more.md", bytes("text"), HR)).rejects.toThrow("200 documents");
  await knowledge.save("tea.md", bytes("tea five"), HR);
  expect(await teas()).toEqual(["tea five"]);
});

it("prints passages and the bot's uploads from the command, with no escape sequence", async () => {
  const text = "oolong \u202e";
  const folder = botWith({ "hr/a.md": `# Tea\n${text}`, "bad\x1b[2J.ods": "PK" });
  writeFiles(folder, { "errand.yaml": "knowledge: {folders: {hr: {channels: [hr]}}}" });
  await (await shelfIn(folder)).put("up.txt", {
    base64: btoa("oolong, as it was uploaded from chat last week"),
  });
  for (const name of ["REDIS_URL", "OPENAI_EMBEDDING_MODEL"]) vi.stubEnv(name, undefined);
  const out = vi.spyOn(console, "log").mockReturnValue();
  const errors = vi.spyOn(console, "error").mockReturnValue();
  onTestFinished(() => void vi.restoreAllMocks().unstubAllEnvs());

  await search(folder, ["oolong"], { limit: "1", channel: "#HR" });
  expect(out.mock.calls).toEqual([["1. hr/a.md > Tea\n   oolong \\u202e\n"]]);
  expect(errors.mock.calls.join()).toContain("Skipped: bad\\u001b[2J.ods is of an unsupported type");

  out.mockClear();
  await search(folder, ["oolong"], { json: true, channel: "general" });
  expect(out.mock.calls.map(([line]) => JSON.parse(line))).toMatchObject([{ file: "up.txt", title: "up" }]);
  await expect(search(folder, ["tea"], { limit: "0" })).rejects.toThrow("--limit");
  await expect(search(folder, [" "], {})).rejects.toThrow("what to search for");
});
