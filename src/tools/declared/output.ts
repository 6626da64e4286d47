import { LIMITS } from "../../agent/index.js";
import { decode } from "../../util/decode.js";
import type { Mask } from "../../util/secrets.js";
import { plural } from "../../util/wording.js";
import { gapOf } from "../results/long.js";

/** What the runner keeps of a result, less room for a heading and notes. */
export const SHOWN_BYTES = LIMITS.keptResultCharacters - 10_000;

/** Keeps a stream whole up to `keptBytes`, and of a longer one the start and the end. */
export class Capture {
  size = 0;
  readonly #start: Buffer[] = [];
  readonly #end: Buffer[] = [];
  #endSize = 0;

  constructor(private readonly keptBytes = SHOWN_BYTES) {}

  add(chunk: Buffer): void {
    const half = this.keptBytes / 2;
    const isStart = this.size < half;
    this.size += chunk.length;
    (isStart ? this.#start : this.#end).push(chunk);
    if (!isStart) this.#endSize += chunk.length;
    while (this.#endSize - (this.#end[0]?.length ?? 0) >= half)
      this.#endSize -= this.#end.shift()?.length ?? 0;
  }

  /** All of it only if `size` is within `keptBytes`. */
  bytes(): Buffer {
    return Buffer.concat([...this.#start, ...this.#end]);
  }

  /** Undefined for binary data. `isUnfinished` says that reading stopped early, perhaps inside a secret. */
  text(mask: Mask, { charset = "utf-8", most = SHOWN_BYTES, isUnfinished = false } = {}): string | undefined {
    const bytes = this.bytes();
    if (this.size <= most) {
      const text = decode(bytes, charset);
      return text.includes("\0") ? undefined : mask.apply(text, isUnfinished).trimEnd();
    }
    // Decoded as one, with both cuts at even places, so that UTF-16 keeps its mark and its pairs.
    const half = 2 * Math.floor(most / 4);
    const [head, tail] = [bytes.subarray(0, half), bytes.subarray(-(half - (this.size % 2)))];
    const text = decode(Buffer.concat([head, tail]), charset);
    if (text.includes("\0")) return undefined;
    const cut = decode(head, charset).length;
    return [
      mask.apply(text.slice(0, cut).replace(/\uFFFD{1,3}$/, ""), true),
      gapOf(`About ${plural(this.size - head.length - tail.length, "byte")}`),
      mask.apply(text.slice(cut).replace(/^\uFFFD{1,3}/, ""), isUnfinished, true).trimEnd(),
    ].join("\n");
  }
}
