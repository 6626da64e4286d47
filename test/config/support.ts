import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { SetupError } from "../../src/ports/errors.js";

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A temporary folder that lasts as long as the test. Its name has a space, as users' folders do. */
export function folderWith(files: Record<string, string | Buffer> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "errand bot-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

/** The message of the SetupError that `action` must throw. */
export function refusalOf(action: () => unknown) {
  try {
    action();
  } catch (error) {
    if (error instanceof SetupError) return error.message;
    throw error;
  }
  throw new Error("Nothing was refused.");
}

export const SAVED_AS: [string, (text: string) => string | Buffer][] = [
  ["UTF-8 with a byte-order mark", (text) => `\uFEFF${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["UTF-16LE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  ["UTF-16 with no mark", (text) => Buffer.from(text, "utf16le")],
  ["UTF-16BE with no mark", (text) => Buffer.from(text, "utf16le").swap16()],
];

export const BILLING_MCP = JSON.stringify({
  mcpServers: {
    billing: {
      command: process.execPath,
      args: [fileURLToPath(new URL("billing-server.js", import.meta.url))],
    },
  },
});

/** The keys of `billing__refund` that the manual shows. */
export const refundKeys = (approvers = "S012AB3CD") => `
    title: Refund {amount} EUR of order {order}
    preview: {tool: billing__order, args: {id: "{order}"}}
    subject: [order]
    undo: {tool: billing__cancel_refund, args: {id: "{result.id}"}}
    approval:
      - whenTotal: {of: amount, by: [order], within: 24h, gt: 100}
        approvers: [${approvers}]
      - grant: 1h`;
