import { estimateTokens, LIMITS, newestThatFit, splitByTokens } from "../../agent/index.js";
import type { Blobs } from "../../ports/blobs.js";
import { messageOf } from "../../ports/errors.js";
import { headOf } from "../../util/text.js";
import { plural } from "../../util/wording.js";

const NOTE_TOKENS = 160;
/** No character costs less than this share of a token, so a longer text is surely too long. */
const CHARACTERS_PER_TOKEN = 4;

export function fits(text: string, tokens: number): boolean {
  return text.length <= tokens * CHARACTERS_PER_TOKEN && estimateTokens(text) <= tokens;
}

/** Its start and its end, where an error is most likely, with a handle for the rest. */
export async function keepLong(
  text: string,
  tokens: number,
  blobs: Blobs,
): Promise<{ text: string; id?: string }> {
  const most = LIMITS.keptResultCharacters;
  const lost = text.length - most;
  const kept =
    lost > 0
      ? `${headOf(text, most / 2)}\n${gapOf(plural(lost, "character"))}\n${text.slice(-most / 2)}`
      : text;
  const half = Math.max(tokens - NOTE_TOKENS, 2) / 2;
  const [start = ""] = splitByTokens(text.slice(0, half * CHARACTERS_PER_TOKEN), half);
  const end = endOf(text, half);
  const cut = plural(text.length - start.length - end.length, "more character");
  const shown = (note: string): string => `${start}\n[${cut} were cut here. ${note}]\n${end}`;
  return blobs.put(Buffer.from(kept)).then(
    (id) => ({
      id,
      text: shown(
        `read_result with the id ${id} pages and searches ${gapIn(kept) ? `its start and its end. ${gapIn(kept)}` : "all of it."}`,
      ),
    }),
    (error: unknown) => ({ text: shown(`They could not be kept. ${messageOf(error)}`) }),
  );
}

/** Stands where the middle of a result was dropped, here or by the tool that read it. */
export const gapOf = (amount: string): string => `[${amount} are over the limit, and not kept.]`;

/** A warning for whoever searches a text with such a gap. Only one at the limit can have it. */
export function gapIn(text: string): string | undefined {
  const [, amount] =
    (text.length > LIMITS.keptResultCharacters / 5 &&
      /^\[([\w, ]+) are over the limit, and not kept\.\]$/m.exec(text)) ||
    [];
  return (
    amount &&
    `${amount} of its middle were not kept, and cannot be searched. Line numbers after that gap are too low.`
  );
}

/** From the start of a line, where one is near. */
function endOf(text: string, tokens: number): string {
  const end = newestThatFit(
    [...text.slice(-Math.floor(tokens * CHARACTERS_PER_TOKEN)).replace(/^[\udc00-\udfff]/, "")],
    tokens,
    costOfCharacter,
  ).join("");
  const lineStart = end.indexOf("\n") + 1;
  return lineStart < end.length / 2 ? end.slice(lineStart) : end;
}

const costOfCharacter = (character: string): number => estimateTokens(character.repeat(25)) / 25;
