import { findBlocks } from "./blocks.js";
import { type Cut, findCut } from "./cuts.js";
import { closingOf } from "./seams.js";

/**
 * Splits Markdown into parts of at most `limit` UTF-16 units, none blank, that each render alone.
 * Text that fits is returned unchanged. A cut depends only on the text up to its limit, so as an
 * answer grows, the parts before its last stay as they are.
 */
export function splitMarkdown(markdown: string, limit: number): string[] {
  if (!Number.isInteger(limit) || limit < 2) {
    throw new RangeError(`The limit must be a whole number of at least 2, not ${limit}.`);
  }
  if (markdown.length <= limit) return isBlank(markdown) ? [] : [markdown];

  const parts: string[] = [];
  let rest = withoutLeadingBlankLines(markdown.replace(/\r\n?/g, "\n"));
  while (!isBlank(rest)) {
    const last = rest.length <= limit ? withFenceClosed(rest, limit) : undefined;
    if (last !== undefined && last.length <= limit) return [...parts, last];
    const cut = findCut(rest, limit);
    if (!isBlank(cut.head)) parts.push(cut.head);
    rest = remainderAfter(rest, cut);
  }
  return parts;
}

function withFenceClosed(text: string, limit: number): string {
  const block = findBlocks(text).at(-1);
  if (block?.kind !== "fence" || block.closed || !isBlank(text.slice(block.end))) return text;
  const closing = closingOf(text, block);
  if (closing.length > limit / 4) return text;
  // The closing fence may have begun to arrive.
  const lastBreak = text.lastIndexOf("\n");
  const end = lastBreak > block.start && closing.startsWith(text.slice(lastBreak)) ? lastBreak : block.end;
  return text.slice(0, end) + closing;
}

function remainderAfter(text: string, { at, reopen, inCode, inList }: Cut): string {
  let rest = text.slice(at);
  if (!inCode && text[at - 1] !== "\n") rest = rest.replace(/^[ \t]+/, "");
  // A cut at the very end of a line leaves nothing of that line to go on with.
  const endsLine = rest.startsWith("\n") && text[at - 1] !== "\n";
  rest = endsLine ? reopen.slice(0, reopen.lastIndexOf("\n") + 1) + rest.slice(1) : reopen + rest;
  rest = withoutLeadingBlankLines(rest);
  return inList ? outdent(rest) : rest;
}

/** Moves the rest of a list item to the left edge, where its indentation would otherwise mean code. */
function outdent(text: string): string {
  let depth = Number.POSITIVE_INFINITY;
  const lines = text.split("\n").map((line) => {
    const indent = line.search(/[^ \t]/);
    if (indent >= 0) depth = Math.min(depth, indent);
    return line.slice(depth);
  });
  return lines.join("\n");
}

function withoutLeadingBlankLines(text: string): string {
  const firstMark = text.search(/\S/);
  return firstMark < 0 ? "" : text.slice(text.lastIndexOf("\n", firstMark) + 1);
}

function isBlank(text: string): boolean {
  return !/\S/.test(text);
}
