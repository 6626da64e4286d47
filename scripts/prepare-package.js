// npm's `prepare` hook. It builds for `npm pack` and for an install from git, which runs `npm install` in a clone.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildIfChanged, fail, ROOT } from "./prepare.js";

const command = process.env.npm_command;
const hasCompiler = existsSync(join(ROOT, "node_modules", "typescript"));

// `npm ci` stays quick, and an install without the development packages stays possible.
if (command !== "ci" && hasCompiler) buildIfChanged();
if (["pack", "publish"].includes(command) && !hasCompiler) {
  fail("Errand cannot be built yet. Run npm ci first.");
}
