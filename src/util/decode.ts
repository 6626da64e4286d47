import { isUtf8 } from "node:buffer";
import { decodeBuffer } from "encoding-sniffer";

/**
 * Decodes as a browser does: by the byte-order mark, `charset` or the text's own HTML or XML declaration,
 * or else as Windows-1252. Valid UTF-8 outranks a declaration, which an editor leaves stale when it saves.
 */
export function decode(bytes: Buffer, charset?: string): string {
  return decodeBuffer(bytes, { userEncoding: isUtf8(bytes) ? "utf-8" : charset });
}
