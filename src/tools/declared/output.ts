import { decode } from "../../util/decode.js";
import type { Mask } from "../../util/secrets.js";

const KEPT_BYTES = 100_000;

/** Keeps the start of a stream. */
export class Capture {
  readonly #chunks: Buffer[] = [];
  #size = 0;

  get isCut(): boolean {
    return this.#size > KEPT_BYTES;
  }

  add(chunk: Buffer): void {
    if (!this.isCut) this.#chunks.push(chunk);
    this.#size += chunk.length;
  }

  /** The notice of a cut comes first, since the runner may shorten the text again. */
  text(mask: Mask, charset = "utf-8"): string {
    const text = decode(Buffer.concat(this.#chunks).subarray(0, KEPT_BYTES), charset);
    if (text.includes("\0")) return "(binary data, not shown)";
    if (!this.isCut) return mask.apply(text).trimEnd();
    return `(only the start of more than ${KEPT_BYTES} bytes)\n${mask.apply(text, true)}`;
  }
}
