import { gunzipSync, gzipSync } from "node:zlib";
import type { Cell } from "../ports/tables.js";
import type { Outline } from "./table.js";

// A stored table is a line with its outline, and then compressed lines of JSON rows, which SQLite parses itself.

const BATCH_ROWS = 2000;
const NEWLINE = 10;

export function pack(outline: Outline, rows: Cell[][]): Uint8Array {
  const lines: string[] = [];
  for (let at = 0; at < rows.length; at += BATCH_ROWS)
    lines.push(JSON.stringify(rows.slice(at, at + BATCH_ROWS)));
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(outline)}\n`),
    gzipSync(lines.join("\n"), { level: 1 }),
  ]);
}

export function outlineOf(bytes: Uint8Array): Outline {
  return JSON.parse(new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(NEWLINE))));
}

export function batchesOf(bytes: Uint8Array): string[] {
  return gunzipSync(bytes.subarray(bytes.indexOf(NEWLINE) + 1))
    .toString()
    .split("\n")
    .filter(Boolean);
}
