import { findBlocks, type Range } from "./blocks.js";
import { findSpans } from "./spans.js";

interface Mappers {
  prose?: (source: string) => string;
  /** Gets a span with its backticks, or a block's whole lines with its fences and margins. */
  code?: (source: string) => string;
}

const MAY_HOLD_CODE = /`|~~~|\t| {4}/;

const unchanged = (source: string): string => source;

/** Rewrites code and the text around it separately. Neither function is called with an empty string. */
export function mapMarkdown(markdown: string, { prose = unchanged, code = unchanged }: Mappers): string {
  let result = "";
  let done = 0;
  for (const { start, end } of findCode(markdown)) {
    if (start > done) result += prose(markdown.slice(done, start));
    result += code(markdown.slice(start, end));
    done = end;
  }
  return done < markdown.length ? result + prose(markdown.slice(done)) : result;
}

/** For searching the prose alone: offsets stay, and no pattern matches code. */
export const blankCode = (markdown: string): string =>
  mapMarkdown(markdown, { code: (source) => "\ufffc".repeat(source.length) });

function findCode(markdown: string): Range[] {
  if (!MAY_HOLD_CODE.test(markdown)) return [];
  return findBlocks(markdown).flatMap((block): Range[] =>
    block.kind === "fence" || block.kind === "indented"
      ? [block]
      : findSpans(markdown, block).filter((span) => span.kind === "code"),
  );
}
