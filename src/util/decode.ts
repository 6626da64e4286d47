import { isUtf8 } from "node:buffer";
import { detect } from "chardet";
import { decodeBuffer } from "encoding-sniffer";

/** Guessing takes a second for 5 MB. */
const SAMPLE_BYTES = 200_000;

/**
 * Decodes as a browser does: by the byte-order mark, `charset` or the text's own HTML or XML declaration,
 * or else by a guess. Valid UTF-8 outranks them all, since an editor leaves a declaration stale.
 */
export function decode(bytes: Buffer, charset?: string): string {
  const hints = isUtf8(bytes)
    ? { userEncoding: "utf-8" }
    : { userEncoding: charset, defaultEncoding: detect(bytes.subarray(0, SAMPLE_BYTES)) ?? undefined };
  return decodeBuffer(bytes, hints);
}
