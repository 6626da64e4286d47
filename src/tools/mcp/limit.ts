import { readWithin } from "../../util/read-within.js";

const MAX_ANSWER_MB = 10;
export const MAX_ANSWER_BYTES = MAX_ANSWER_MB * 2 ** 20;
const [LF, CR] = [10, 13];

export class AnswerTooLarge extends Error {
  override readonly name = "AnswerTooLarge";

  constructor() {
    super(`One of its answers was over the limit of ${MAX_ANSWER_MB} MB.`);
  }
}

/** Past the limit it throws, which closes the body. */
export function readWhole(body: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  return readWithin(body, MAX_ANSWER_BYTES, () => new AnswerTooLarge());
}

/** Passes on an event stream of any length. At an event past the limit it ends, with what `cutOff` gives. */
export async function* limitEvents(
  body: AsyncIterable<Uint8Array>,
  cutOff: () => Uint8Array,
): AsyncGenerator<Uint8Array> {
  let size = 0;
  let previous: number | undefined;
  for await (const chunk of body) {
    for (let at = 0; at < chunk.length && size <= MAX_ANSWER_BYTES; at++) {
      const byte = chunk[at];
      // Two line ends in a row end an event, and CR LF is only one.
      const endsEvent = previous === LF ? byte === LF || byte === CR : previous === CR && byte === CR;
      size = endsEvent ? 0 : size + 1;
      previous = byte;
    }
    if (size > MAX_ANSWER_BYTES) break;
    yield chunk;
  }
  if (size > MAX_ANSWER_BYTES) yield cutOff();
}
