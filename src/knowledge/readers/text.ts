import { stripVTControlCharacters } from "node:util";
import { decode } from "../../util/decode.js";
import { Unreadable } from "./document.js";

const CONTROL = /[^\P{Cc}\t\n\v\f\r]/gu;
const MAX_CONTROL_SHARE = 0.02;

/** The text, with `\n` for line ends and no control characters. */
export function readText(bytes: Buffer, charset?: string): string {
  const text = stripVTControlCharacters(decode(bytes, charset));
  const clean = text.replace(CONTROL, "");
  // One stray character, such as the end mark of DOS, does not make a short file binary.
  if (text.startsWith("%PDF-") || text.length - clean.length > 1 + text.length * MAX_CONTROL_SHARE) {
    throw new Unreadable("holds binary data. If it is text, save it as UTF-8.");
  }
  return clean
    .replaceAll("\uFEFF", "")
    .replace(/\r\r?\n|[\r\v\f]/g, "\n")
    .normalize("NFC");
}
