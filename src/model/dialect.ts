import type { ErrorResponse } from "./error-response.js";

const REFUSED =
  /unsupported|not (\w+ )?(support|allow|permit)|unknown|unrecogni[sz]ed|unexpected|extra_forbidden|must be verified/i;

/** A flag is set when all of its patterns match. They are tried in this order. */
const SIGNS = {
  /** `max_tokens` is tried first: servers that lack the newer name ignore it in silence. */
  maxCompletionTokens: [/\bmax_tokens\b/, REFUSED],
  refusesWebSearch: [/web_search/],
  toolsNeedReasoningOff: [/reasoning_effort/, /\btools\b(?![.[])/i, REFUSED],
  refusesEffort: [/reasoning[._]effort|not support thinking/, REFUSED],
  /** The server wants these two even on messages that it did not write. */
  needsReasoningContent: [/reasoning_content/, /missing|passed back|required/i],
  needsThoughtSignature: [/thought_?signature/i, /missing/i],
  /** Mistral's rule: call ids of nine letters or digits. */
  needsShortIds: [/tool call id/i, /length (of )?9/],
  /** Llama 3's rule: one call in a message. */
  needsSingleCalls: [/single tool.calls?/i],
  // Gemma 2's rule: no role for results, so past calls are retold as text.
  // Users and assistants always do alternate, so it is a result that the template objects to.
  refusesToolRole: [/roles must alternate/i],
  /** Stored reasoning cannot be read with this key. That is true of one history, not of the server. */
  staleReplay: [
    /encrypted.content|signature/i,
    /invalid_encrypted|could not be|corrupt|not valid|invalid `?sig/i,
  ],
  refusesStreamOptions: [/stream_options|include_usage/, REFUSED],
  refusesInclude: [/\binclude\b|encrypted.content/i, REFUSED],
  refusesReplay: [/\b(reasoning(_content|_details)?|extra_content)\b/, REFUSED],
  refusesStore: [/\bstore\b/, REFUSED],
  refusesStrict: [/\bstrict\b/, REFUSED],
  refusesStream: [/\bstream\b/, REFUSED],
};

type Flag = keyof typeof SIGNS;

/** How a server wants its requests. Each field is absent until a refusal has taught it. */
export type Dialect = Partial<Record<Flag, boolean>> & { outputCap?: number };

const OPTIONAL_PARTS: Dialect[] = [
  { refusesEffort: true },
  { refusesWebSearch: true },
  { refusesReplay: true },
  { refusesInclude: true },
  { refusesStreamOptions: true },
];

/** What to try after a refusal in unknown words: each optional part left out, and then all of them. */
export const GUESSES: Dialect[] = [...OPTIONAL_PARTS, Object.assign({}, ...OPTIONAL_PARTS)];

const OUTPUT_LIMIT = /max_?(completion_|output_?)?tokens/i;
const HIGHEST_LIMIT =
  /(?:at most|less than or equal to|<=|\[1,|\d >|\(inclusive\) to) ?`?(\d+)( \(exclusive\))?/;

/** What to change so that a refused request may pass. Never repeats itself, so retrying ends. */
export function lessonFrom(
  { isRefusal, text }: ErrorResponse,
  tried: Dialect,
  limit: number,
): Dialect | undefined {
  if (!isRefusal) return undefined;

  const outputCap = statedOutputCap(text);
  if (outputCap && outputCap < limit && tried.outputCap === undefined) return { outputCap };

  const flags = Object.keys(SIGNS) as Flag[];
  const flag = flags.find((each) => !tried[each] && SIGNS[each].every((pattern) => pattern.test(text)));
  return flag && { [flag]: true };
}

function statedOutputCap(text: string): number | undefined {
  // A limit that is too high only beside this prompt says nothing about the next one.
  if (!OUTPUT_LIMIT.test(text) || /context (length|limit)|input.tokens|`inputs`/i.test(text)) {
    return undefined;
  }
  const [, highest, exclusive] = HIGHEST_LIMIT.exec(text) ?? [];
  return highest ? Number(highest) - (exclusive ? 1 : 0) : undefined;
}
