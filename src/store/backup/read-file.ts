import { createHash } from "node:crypto";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { DecodeStream } from "encoding-sniffer";
import { z } from "zod";
import { messageOf, SetupError } from "../../ports/errors.js";
import { isObject, parseJson } from "../../ports/json.js";
import { FORMAT_VERSION } from "../../ports/store.js";
import { ITEM, type Item, type StoreName } from "./items.js";
import { FILE_VERSION, HEADER, type Header, SECTION, SUMMARY, TRAILER } from "./lines.js";

const LINE = z.discriminatedUnion("kind", [...ITEM.options, SECTION, SUMMARY, TRAILER]);
const MAX_HEADER_CHARACTERS = 10_000;
const GZIP = "\x1f\x8b";

/** Files that are likely to be taken for an export, by their first bytes. */
const LOOKALIKES = {
  "PK\x03\x04": "a ZIP archive. Unpack it, and import the file inside",
  "SQLite format":
    "a SQLite database. Put it in a bot folder as data/errand.db, and run `errand export FILE` there",
  REDIS: "a Redis snapshot. Load it into Redis, and run `errand export FILE` with that REDIS_URL",
};

export interface Summary extends Header {
  /** A bot was running on the data as it was read. */
  wasRunning: boolean;
}

export type Visitor = (store: StoreName, item: Item, characters: number) => void | Promise<void>;

/** Shows `visit` each item in turn. Only once it resolves is the file known to be whole. */
export async function readExportFile(file: string, visit: Visitor): Promise<Summary> {
  const refusal = (cause: string): SetupError =>
    new SetupError(`${file} ${cause}. Copy it again from the original, or make a new export.`);
  const hash = createHash("sha256");
  let header: Header | undefined;
  let store: StoreName = "bot";
  let wasRunning = true;
  let hasEnded = false;
  let number = 0;

  for await (const { text, isLast } of linesOf(file)) {
    number++;
    if (text === "") continue;
    if (hasEnded) throw refusal(`has been changed: line ${number} comes after its end`);
    if (header) {
      const { data: line } = LINE.safeParse(parseJson(text));
      if (!line && isLast) break;
      if (!line) throw refusal(`is damaged or has been changed: line ${number} cannot be read`);
      if (line.kind === "store") store = line.name;
      else if (line.kind === "summary") wasRunning = line.wasRunning;
      else if (line.kind !== "end") await visit(store, line, text.length);
      else if (line.sha256 === hash.copy().digest("hex")) hasEnded = true;
      else throw refusal("is damaged or has been changed: its checksum does not match");
    }
    header ??= readHeader(file, text);
    hash.update(text);
  }
  if (!header) throw refusal("is empty");
  if (!hasEnded) throw refusal("is cut short: its last line is missing");
  return { ...header, wasRunning };
}

function readHeader(file: string, text: string): Header {
  const line = parseJson(text);
  // A later header may have another shape.
  if (isObject(line) && line.errand === "export") {
    if (Number(line.version) > FILE_VERSION || Number(line.format) > FORMAT_VERSION) {
      throw new SetupError(
        `${file} was made by a newer Errand (export version ${Number(line.version)}, format ${Number(line.format)}), ` +
          `and this one reads up to version ${FILE_VERSION}, format ${FORMAT_VERSION}. Upgrade Errand.`,
      );
    }
  }
  const { data } = HEADER.safeParse(line);
  if (!data) throw foreign(file);
  return data;
}

function foreign(file: string): SetupError {
  return new SetupError(
    `${file} does not begin as an Errand export does. Name a file that \`errand export\` made, ` +
      "neither reformatted nor in an archive.",
  );
}

/** Not `readline`, which reads a thousand lines ahead however long they are, and may split at U+2028. */
async function* linesOf(file: string): AsyncGenerator<{ text: string; isLast: boolean }> {
  let rest = "";
  let isPastHeader = false;
  for await (const chunk of textOf(file)) {
    const [first, ...others] = chunk.split("\n");
    rest += first;
    for (const next of others) {
      yield { text: rest.trim(), isLast: false };
      isPastHeader = true;
      rest = next;
    }
    if (!isPastHeader && rest.length > MAX_HEADER_CHARACTERS) throw foreign(file);
  }
  yield { text: rest.trim(), isLast: true };
}

/** Goes by the content, since a file may have been unpacked, packed or renamed on its way. */
async function* textOf(file: string): AsyncGenerator<string> {
  try {
    if (!(await stat(file)).isFile()) {
      throw new SetupError(
        `${file} is not a file. Name the file itself: it is read twice, so a pipe will not do.`,
      );
    }
    const handle = await open(file);
    try {
      const start = (await handle.read(Buffer.alloc(16), 0, 16, 0)).buffer.toString("latin1");
      const [, lookalike] = Object.entries(LOOKALIKES).find(([bytes]) => start.startsWith(bytes)) ?? [];
      if (lookalike) throw new SetupError(`${file} is not an Errand export, but ${lookalike}.`);
      const bytes = handle.createReadStream({ start: 0 });
      // A byte-order mark outranks this label.
      const text = new DecodeStream({ transportLayerEncodingLabel: "utf-8" });
      // An error ends the last stream too, and so is thrown here.
      pipeline(start.startsWith(GZIP) ? [bytes, createGunzip(), text] : [bytes, text], () => {});
      yield* text;
    } finally {
      await handle.close();
    }
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      (error as NodeJS.ErrnoException).code?.startsWith("Z_")
        ? `${file} is cut short or damaged (gzip: ${messageOf(error)}). Copy it again from the original, or make a new export.`
        : `Cannot read ${file} (${messageOf(error)}). Check its name, and that this user may read it.`,
    );
  }
}
