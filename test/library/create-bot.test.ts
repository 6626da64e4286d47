import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLog } from "../../src/config/log.js";
import * as errand from "../../src/index.js";
import { openSqlite } from "../../src/store/sqlite/index.js";
import * as testing from "../../src/testing/index.js";
import { join as enter } from "../../src/testing/participant.js";
import { Room } from "../../src/testing/room.js";
import { DIST } from "../chaos/build.js";
import { writeFiles } from "../config/support.js";
import { startSlack } from "../support/slack/index.js";
import { lookupTool, refundTool } from "../support/tools.js";

const log = createLog({ level: "silent", secrets: [] });
const TOOL_FILE = `import { defineTool, z } from "errand";
  export default defineTool({ name: "lookup", description: "Looks.", effect: "read", schema: z.object({}), execute: () => "found" });`;

function newFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "errand-library-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}

function create(options: errand.BotOptions) {
  const bot = errand.createBot({ env: {}, log, ...options });
  onTestFinished(() => bot.stop());
  return bot;
}

async function ownBackend() {
  const backend = await openSqlite({ directory: newFolder(), log });
  return { ...backend, close: vi.fn(backend.close) };
}

test("the public names are these", () => {
  expect(Object.keys(errand).sort().join(" ")).toBe(
    "DEDUPLICATION_MS DeliveryError MAX_BOOKMARKS MAX_JOURNAL_ENTRIES ModelError RefusedError SetupError ToolError ToolFile createBot defineTool formFor z",
  );
  expect(Object.keys(testing).sort()).toEqual(["scriptedModel", "startChat"]);
});

test("importing errand loads no package but zod", async () => {
  const hook = `export function resolve(name, context, next) {
    if (!/^(node:|file:|\\.|zod)/.test(name)) throw new Error("It loads " + name);
    return next(name, context);
  }`;
  const program = `import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    console.log(typeof (await import("${pathToFileURL(join(DIST, "index.js"))}")).createBot());`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program]);
  expect(stdout).toBe("object\n");
});

test("a bot runs on its own adapter, store, model, settings and tools, beside the folder's", async () => {
  const slack = await startSlack();
  onTestFinished(() => slack.close());
  const folder = newFolder({ "tools/lookup.ts": TOOL_FILE, "errand.yaml": "instructions: From the file." });
  const [room, backend, refund] = [new Room("matrix", ""), await ownBackend(), refundTool()];
  const model = testing.scriptedModel(
    [{ tool: "lookup" }, { tool: "refund", args: { order: 1 } }],
    "Done.",
    "Hello.",
  );
  const settings = { instructions: "From the program." };
  const bot = create({
    folder,
    env: { ...slack.env },
    settings,
    tools: [refund],
    adapters: [room],
    backend,
    model,
  });
  await Promise.all([bot.start(), bot.start()]);

  const alice = enter(room, "Alice");
  await alice.say("refund it");
  expect((await alice.press("Approve")).map(({ text }) => text)).toContain("Done.");
  expect(refund.runs).toHaveLength(1);
  expect(model.requests[0].system).toContain("From the program.");
  expect(model.requests[1].messages).toContainEqual(expect.objectContaining({ role: "tool", text: "found" }));
  const dm = await slack.dm(slack.addPerson("Bob"), "hi");
  await expect.poll(() => slack.messages(dm)).toMatchObject([{ text: "Hello." }]);

  await Promise.all([bot.stop(), bot.stop()]);
  expect(backend.close).toHaveBeenCalledOnce();
  expect(existsSync(join(folder, "data", "errand.db"))).toBe(false);
  await expect(bot.start()).rejects.toThrow("was stopped");
});

test("a stop during the start leaves the folder free for the next bot", async () => {
  const [folder, room] = [newFolder(), new Room("matrix", "")];
  const first = create({ folder, adapters: [room] });
  await Promise.all([first.start(), first.stop()]);
  expect(room.isReady()).toBe(false);
  await create({ folder, adapters: [room] }).start();
  expect(room.isReady()).toBe(true);
});

test.each([
  [{ folder: join(tmpdir(), "errand-no-such-folder") }, "is not a folder"],
  [{ adapters: [] }, "No chat platform is set"],
  [{ adapters: [new Room("irc", ""), new Room("irc", "")] }, 'Two adapters have the platform "irc"'],
  [{ settings: { model: { contextTokens: 1 } } }, /^settings:\d+: model\.contextTokens/],
  [{ settings: "tools: {refnud: {approval: never}}" }, "there is no such tool"],
  [{ tools: [lookupTool({ effect: "writes" })] }, 'tools[0] needs effect: "read"'],
  [{ tools: [lookupTool(), lookupTool()] }, "tools[1] has the same name"],
])("a wrong option stops the start and closes the store: %#", async (options, fault) => {
  const backend = await ownBackend();
  const start = create({ folder: newFolder(), adapters: [new Room("irc", "")], backend, ...options }).start();
  await expect(start).rejects.toThrow(errand.SetupError);
  await expect(start).rejects.toThrow(fault);
  expect(backend.close).toHaveBeenCalledOnce();
});
