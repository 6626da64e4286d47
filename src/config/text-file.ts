import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, SetupError } from "../ports/errors.js";
import { decode } from "../util/decode.js";

/** Reads UTF-8, or the UTF-16 that PowerShell and Notepad write. Undefined if there is no such file. */
export function readTextFile(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && decodeText(bytes, path);
}

/** Adds lines to the end of a file, in the encoding and with the line ends that it has. */
export function appendLines(path: string, lines: string[]): void {
  const bytes = readBytes(path) ?? Buffer.alloc(0);
  const text = decodeText(bytes, path);
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const added = (/[^\n]$/.test(text) ? end : "") + lines.map((line) => line + end).join("");
  const [mark] = withMark(bytes);
  const encoded = Buffer.from(added, mark === 0xff || mark === 0xfe ? "utf16le" : "utf8");
  appendFileSync(path, mark === 0xfe ? encoded.swap16() : encoded);
}

/**
 * For a file that is missing. Notepad and TextEdit add `.txt` to a name, and the desktop hides it.
 * A name with capitals works on macOS and Windows, and would be passed over once deployed on Linux.
 */
export function refuseMisnamed(path: string): undefined {
  const [folder, wanted] = [dirname(path), basename(path)];
  const found = namesIn(folder).find((name) => name.toLowerCase().replace(/\.txt$/, "") === wanted);
  if (found === undefined) return;
  if (found === wanted) throw new SetupError(`${path} is a link to nothing. Mend or remove it.`);
  throw new SetupError(`${join(folder, found)} is not read, because of its name. Rename it to ${wanted}.`);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Throws a `SetupError` that names `path` and the first line that is not text. */
export function decodeText(bytes: Buffer, path: string): string {
  // No code page is assumed: a wrong one would change a password or a name unnoticed.
  const text = decode(withMark(bytes), "utf-8");
  const garbled = text.split("\n").findIndex((line) => line.includes("\uFFFD") || line.includes("\0"));
  if (garbled !== -1) {
    throw new SetupError(`${path}:${garbled + 1}: this line is not UTF-8 text. Save the file as UTF-8.`);
  }
  return text;
}

function readBytes(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    if (code === "EISDIR") {
      throw new SetupError(`${path} is a folder. Remove it, or put a file in its place.`);
    }
    throw new SetupError(`${path} cannot be read (${messageOf(error)}). Check its owner and permissions.`);
  }
}

/** Adds the byte-order mark that UTF-16 may lack. An ASCII first character has a zero byte there. */
function withMark(bytes: Buffer): Buffer {
  const mark = bytes[1] === 0 ? "fffe" : bytes[0] === 0 ? "feff" : "";
  return Buffer.concat([Buffer.from(mark, "hex"), bytes]);
}
