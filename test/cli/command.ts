import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { ROOT } from "../../scripts/prepare.js";
import { DIST } from "../chaos/build.js";
import { writeFiles } from "../config/support.js";
import { afterFile } from "../support/cleanup.js";

export function botFolder(files: Record<string, string> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "errand cli-")));
  afterFile(() => rmSync(folder, { recursive: true }));
  writeFiles(folder, files);
  return folder;
}

export function copyOfShop() {
  const folder = botFolder();
  const filter = (path: string) => !["data", ".env", "node_modules"].includes(basename(path));
  cpSync(join(ROOT, "examples", "shop"), folder, { recursive: true, filter });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  return folder;
}

/** The built command as a process, with none of this one's variables. */
export function errand(cwd: string, args: string[], { input = "", env = {} } = {}) {
  const child = spawn(process.execPath, [join(DIST, "cli", "main.js"), ...args], { cwd, env });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  child.stdin.end(input);
  const ended = once(child, "close").then(([status]) => ({ status, ...output }));
  afterFile(() => {
    child.kill("SIGKILL");
    return ended;
  });
  return { child, output, ended };
}

export const jsonLines = (text: string) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
