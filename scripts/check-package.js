// Installs Errand outside the checkout, as a user would, and uses it there.
// It installs the result of `npm pack`, or with --git the last commit from a git URL.
import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { commandOf, ROOT } from "./prepare.js";

const TIMEOUT_MS = 600_000;
const NOTE = "Order more sencha";

const { values: flags } = parseArgs({ options: { git: { type: "boolean" } } });
const folder = mkdtempSync(join(tmpdir(), "errand-package-"));
const options = { cwd: folder, encoding: "utf8", timeout: TIMEOUT_MS, stdio: ["pipe", "pipe", "inherit"] };
/** The caller's tokens, model and Redis must play no part. */
const isolated = { ...options, env: { PATH: process.env.PATH, SystemRoot: process.env.SystemRoot } };

try {
  install(flags.git ? `git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}` : pack());
  checkCommand();
  checkProgram("library", "consumer");
  checkProgram("released", "program");
  console.log(`The package works when installed from ${flags.git ? "git" : "its tarball"}.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

function pack() {
  // On Windows npm is a batch file, which needs a shell.
  execSync(`npm pack --loglevel=error --pack-destination "${folder}"`, { ...options, cwd: ROOT });
  return `file:${readdirSync(folder)[0]}`;
}

function install(source) {
  const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const dependencies = { errand: source, "@types/node": devDependencies["@types/node"] };
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ private: true, type: "module", dependencies }),
  );
  execSync("npm install --prefer-offline --no-audit --no-fund --loglevel=error", options);
}

function checkCommand() {
  const errand = (args, input = "") =>
    execSync(`${join("node_modules", ".bin", "errand")} ${args}`, { ...isolated, input });
  errand("init --yes");

  assert.match(errand("chat", `run add_note text="${NOTE}"\n`), /Add a note: Order.*Text:.*Approve/s);
  assert.match(errand("chat", "approve\n"), /Approved by.*`add_note` returned/s);
  const { tool, outcome, arguments: args } = JSON.parse(errand("audit --json"));
  assert.deepEqual({ tool, outcome, args }, { tool: "add_note", outcome: "ok", args: { text: NOTE } });
}

function checkProgram(suite, name) {
  cpSync(join(ROOT, "test", suite, name), join(folder, name), { recursive: true });
  const node = (...args) => execFileSync(process.execPath, args, { ...isolated, stdio: "inherit" });
  node(commandOf("typescript", "tsc"), "--project", name);
  node(join(name, "main.js"));
}
