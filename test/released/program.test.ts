import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { commandOf, ROOT } from "../../scripts/prepare.js";
import { DIST } from "../chaos/build.js";
import { botFolder } from "../cli/command.js";

it("compiles and runs a program that was written for the released library", () => {
  const cwd = botFolder({ "package.json": '{"type": "module"}' });
  cpSync(new URL("program", import.meta.url), cwd, { recursive: true });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(dirname(DIST), join(cwd, "node_modules", "errand"), "junction");
  symlinkSync(join(ROOT, "node_modules", "@types"), join(cwd, "node_modules", "@types"), "junction");
  const node = (...args: string[]) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env: {}, timeout: 90_000 });
    return { status, output: `${stdout}${stderr}` };
  };

  // scripts/check-package.js compiles it with the declarations checked too, which takes longer.
  expect(node(commandOf("typescript", "tsc"), "--skipLibCheck")).toEqual({ status: 0, output: "" });
  expect(node("main.js")).toEqual({ status: 0, output: "The refund was made.\n" });
});
