import { isUtf8 } from "node:buffer";
import { stripVTControlCharacters } from "node:util";
import { Unreadable } from "./document.js";

const BYTE_ORDER_MARKS = [
  ["fffe0000", "utf-32le"],
  ["0000feff", "utf-32be"],
  ["fffe", "utf-16le"],
  ["feff", "utf-16be"],
  ["efbbbf", "utf-8"],
] as const;

/** PDF, ZIP, Office 97, gzip, PNG, JPEG and GIF. */
const BINARY_SIGNATURE = /^(255044462d|504b0304|d0cf11e0|1f8b08|89504e47|ffd8ff|474946383[79]61)/;
const CONTROL = /[^\P{Cc}\t\n\v\f\r]/gu;
const MAX_CONTROL_SHARE = 0.02;
const SAMPLE_BYTES = 65_536;

/** The text, with `\n` for line ends and no control characters. `declared` is believed where it fits. */
export async function decodeText(bytes: Buffer, declared?: string): Promise<string> {
  const text = stripVTControlCharacters(await decode(bytes, declared));
  const clean = text.replace(CONTROL, "");
  // One stray character, such as the end mark of DOS, does not make a short file binary.
  if (text.length - clean.length > 1 + text.length * MAX_CONTROL_SHARE) throw binary();
  return clean
    .replaceAll("\uFEFF", "")
    .replace(/\r\r?\n|[\r\v\f]/g, "\n")
    .normalize("NFC");
}

async function decode(bytes: Buffer, declared: string | undefined): Promise<string> {
  const opening = bytes.toString("hex", 0, 8);
  if (BINARY_SIGNATURE.test(opening)) throw binary();
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const unicode = BYTE_ORDER_MARKS.find(([mark]) => opening.startsWith(mark))?.[1] ?? unmarkedUtf16(sample);

  if (unicode === undefined || unicode === "utf-8") {
    // Of the encodings in use, only this one passes for ASCII.
    if (sample.includes("\x1b$B")) return new TextDecoder("iso-2022-jp").decode(bytes);
    if (isUtf8(bytes) || isBlemishedUtf8(bytes)) return bytes.toString();
    if (sample.includes(0)) throw binary();
  }

  const { decodeAs, guess } = await import("./code-pages.js");
  const text = decodeAs(bytes, unicode ?? declared) ?? (await guess(bytes));
  if (text !== undefined) return text;
  if (sample.includes(0)) throw binary();
  throw new Unreadable("is in an unknown text encoding. Save it as UTF-8.");
}

/** In UTF-16, each space, digit and line end has a zero byte, always on the same side. */
function unmarkedUtf16(sample: Buffer): string | undefined {
  if (!sample.includes(0) || hasStrayZeros(sample)) return undefined;
  let [little, big] = [0, 0];
  for (let at = 0; at + 1 < sample.length; at += 2) {
    if (isAsciiText(sample.readUInt16LE(at))) little++;
    if (isAsciiText(sample.readUInt16BE(at))) big++;
  }
  const [fewer, more] = [Math.min(little, big), Math.max(little, big)];
  if (more <= fewer * 2 || more < sample.length / 100) return undefined;
  return little > big ? "utf-16le" : "utf-16be";
}

/** Some exports end a field with one. UTF-16 has far more, or else bytes that are no text in UTF-8. */
function hasStrayZeros(sample: Buffer): boolean {
  const rest = Buffer.from(sample.filter((byte) => byte !== 0));
  return rest.length > sample.length * 0.9 && isUtf8(rest) && rest.toString().search(CONTROL) === -1;
}

function isAsciiText(unit: number): boolean {
  return unit === 9 || unit === 10 || unit === 13 || (unit >= 32 && unit < 127);
}

/** A log may be cut inside a character. Text in a code page almost never forms valid UTF-8 sequences. */
function isBlemishedUtf8(bytes: Buffer): boolean {
  const beyondAscii = bytes.toString().replace(/\p{ASCII}+/gu, "");
  return beyondAscii.replaceAll("\uFFFD", "").length >= beyondAscii.length * 0.9;
}

function binary(): Unreadable {
  return new Unreadable("holds binary data, not text.");
}
