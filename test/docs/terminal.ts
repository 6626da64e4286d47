import { userInfo } from "node:os";
import { expect } from "vitest";
import { errand } from "../cli/command.js";
import { shows } from "./screen.js";

const TYPED = /^> (.*)\n/gm;

/** Runs a page's `$ errand …` on the built command, types its `> ` lines, and compares the rest with the output. */
export async function runSession(session: string, folder: string, env: Record<string, string> = {}) {
  const [, command, rest] = /^\$ errand (.*?)\n(.*)/s.exec(session) ?? expect.fail(`Cannot run: ${session}`);
  const args = Array.from(command.matchAll(/"(.*?)"|\S+/g), ([word, quoted]) => quoted ?? word);
  const input = Array.from(rest.matchAll(TYPED), ([, line]) => `${line}\n`).join("");
  const { status, stdout, stderr } = await errand(folder, args, { input, env }).ended;
  const real = (stdout + stderr)
    .replaceAll(folder, "/srv")
    .replace(new RegExp(`(?<=by |for )${userInfo().username}\\b`, "g"), "alice");
  const shown = rest.replace(TYPED, "");
  if (!shows(shown, real)) expect(real).toBe(shown);
  expect(status).toBe(0);
}
