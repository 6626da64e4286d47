import { z } from "zod";
import { RefusedError } from "../../ports/errors.js";
import { plural } from "../../util/wording.js";
import { builtin } from "../definitions.js";
import { gapIn } from "../results/long.js";
import { inParts, partNumber } from "./parts.js";

const AROUND = 200;
const MOST_MATCHES = 2000;

export const readResult = builtin({
  name: "read_result",
  tier: "bookkeeping",
  description: "Read a result that was cut, by part, or only the lines that hold a text.",
  schema: z.object({ id: z.string(), search: z.string().max(200).optional(), part: partNumber }),
  isOffered: ({ workingSet }) => !!workingSet.results?.length,
  async run({ id, search, part }, { workingSet: { results = [] }, blobs, resultTokens }) {
    const kept = results.find((result) => result.id === id);
    if (!kept)
      throw new RefusedError(
        `There is no such result here. There are: ${results.map((result) => result.id).join(", ")}.`,
      );
    const text = Buffer.from(await blobs.get(id)).toString();
    return {
      value: inParts(
        search ? [gapIn(text), matchesIn(text, search)].filter(Boolean).join("\n") : text,
        part,
        resultTokens,
      ),
      outside: kept.outside,
    };
  },
});

/** In any case, and not as a pattern, which could take for ever. A long line gives only what is near each match. */
function matchesIn(text: string, search: string): string {
  const found: string[] = [];
  let line = 1;
  let counted = 0;
  let shownUpTo = 0;
  for (const { index } of text.matchAll(new RegExp(search.replace(/[^\p{L}\p{N}]/gu, asEscape), "giu"))) {
    if (index < shownUpTo) continue;
    if (found.length === MOST_MATCHES)
      return `More than ${MOST_MATCHES} lines match. The first:\n${found.join("\n")}`;
    line += text.slice(counted, index).split("\n").length - 1;
    counted = index;
    const before =
      text
        .slice(Math.max(index - AROUND, 0), index)
        .split("\n")
        .at(-1) ?? "";
    const [after = ""] = text.slice(index, index + search.length + AROUND).split("\n");
    shownUpTo = index + after.length;
    found.push(`${line}: ${before}${after}`);
  }
  return found.length > 0
    ? `Found in ${plural(found.length, "place")}, by line:\n${found.join("\n")}`
    : "Nothing matches.";
}

const asEscape = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
