import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { call, lastText, stage, until } from "../../support/scene.js";
import { botFolder, FILESYSTEM, traced } from "./support.js";

it("writes a file only after approval, and asks a person when the server dies mid-write", async () => {
  const shared = botFolder();
  const mcpServers = { files: { ...traced(FILESYSTEM, shared), cwd: shared } };
  const scene = await stage({ files: { "mcp.json": JSON.stringify({ mcpServers }) } });
  await until(() => expect(scene.logs).toContainEqual(expect.objectContaining({ msg: "MCP server ready" })));
  const [notes, pipe] = [join(shared, "notes.txt"), join(shared, "pipe")];
  scene.script(
    call("files__write_file", { path: notes, content: "Ship on Friday" }),
    call("files__read_text_file", { path: notes }),
    (asked) => `It says: ${lastText(asked)}`,
    call("files__edit_file", { path: pipe, edits: [{ oldText: "a", newText: "b" }] }),
    (asked) => `Then: ${lastText(asked)}`,
  );

  const thread = await scene.chat.mention(scene.alice, scene.support, "note that we ship on Friday");
  const approval = await scene.card(thread, "Approve", "Ship on Friday");
  expect(existsSync(notes)).toBe(false);
  await scene.chat.click(scene.alice, approval, "Approve");
  await scene.see(thread, /It says: .*Ship on Friday/s);
  expect(readFileSync(notes, "utf8")).toBe("Ship on Friday");

  // Opening a named pipe returns once the server has opened the other end, where it then hangs.
  execFileSync("mkfifo", [pipe]);
  const second = await scene.chat.mention(scene.alice, scene.support, "edit the other file");
  await scene.chat.click(scene.alice, await scene.card(second), "Approve");
  const writer = await open(pipe, "w");
  onTestFinished(() => writer.close());
  process.kill(Number(readFileSync(join(shared, "pid"), "utf8")), "SIGKILL");

  const unknown = await scene.card(second, "It ran", "gave no result");
  await scene.chat.click(scene.alice, unknown, "It ran");
  await scene.see(second, /Then: .*confirmed that it ran/s);
});
