import type { IncomingMessage } from "node:http";
import { LIMITS } from "../../agent/index.js";
import type { Mask } from "../../util/secrets.js";
import { plural } from "../../util/wording.js";
import { fileNameFor } from "../results/file-names.js";
import { ToolFile } from "../results/tool-file.js";
import { Capture } from "./output.js";

/** An answer may never end. */
const MOST_READ_BYTES = 50_000_000;
/** These need not hold a NUL, by which other binary data is known. */
const BINARY_TYPE = /^(image\/(?!svg)|audio\/|video\/|application\/(pdf|zip|gzip)$)/;
const FILE_NAME = [/filename\*=utf-8'[\w-]*'([^;\s]+)/i, /filename="([^"]+)"/i, /filename=([^;\s]+)/i];

/** Text, with secrets masked, or else a file. Throws if the answer breaks off. */
export async function readBody(response: IncomingMessage, url: URL, mask: Mask): Promise<string | ToolFile> {
  const capture = new Capture(LIMITS.blobBytes);
  for await (const chunk of response) {
    capture.add(chunk);
    if (capture.size > MOST_READ_BYTES) break;
  }
  if (capture.size === 0) return "";

  const { "content-type": type = "", "content-disposition": disposition = "" } = response.headers;
  const essence = type.replace(/;.*/, "").trim().toLowerCase();
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1];
  const isUnfinished = capture.size > MOST_READ_BYTES;
  const bytes = capture.bytes();
  const isBinary = BINARY_TYPE.test(essence) || bytes.toString("latin1", 0, 5) === "%PDF-";
  const text = isBinary ? undefined : capture.text(mask, { charset, isUnfinished });
  if (text !== undefined) {
    return isUnfinished ? `${text}\n[Reading stopped after ${plural(MOST_READ_BYTES, "byte")}.]` : text;
  }

  if (capture.size > LIMITS.blobBytes) {
    return `(a file over the limit of ${plural(LIMITS.blobBytes, "byte")}, not kept)`;
  }
  // Masking would damage it.
  if (mask.isIn(bytes)) return "(a file that holds the value of one of this tool's variables, not kept)";
  const named = FILE_NAME.map((pattern) => pattern.exec(disposition)?.[1]).find(Boolean);
  const mimeType = /^[\w.+-]+\/(?!octet-stream)[\w.+-]+$/.test(essence) ? mask.apply(essence) : undefined;
  return new ToolFile(mask.apply(fileNameFor(mask.apply(named ?? url.pathname), mimeType)), bytes, mimeType);
}
