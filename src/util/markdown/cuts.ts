import { type Block, findBlocks, type Range } from "./blocks.js";
import { NO_SEAM, type Seam, seamAt } from "./seams.js";
import { findSpans } from "./spans.js";

export interface Cut extends Seam {
  at: number;
  /** The finished part. */
  head: string;
  /** White space at the cut is content. */
  inCode: boolean;
  /** What follows may be indented as part of a list item that stays behind. */
  inList: boolean;
}

/** Mentions, entities and escapes. Each may be unfinished where the text ends. */
const TOKENS = /<[^<>\s]+(?:>|$)|&#?\w*(?:;|$)|\\\S/g;
/** Bare addresses, bold text, and a link that is unfinished where the text ends. */
const PHRASES = /https?:\/\/\S+|\*\*[^\s*][^*\n]*(?:\*\*|\*?$)|!?\[[^[\]\n]*(?:\](?:\([^)\n]*)?)?$/g;
/** Harmless inside a line, but a new block at the start of one. */
const BLOCK_MARK = /^[ \t]*(?:```|~~~|>|(?:#{1,6}|[-+*]|\d{1,9}[.)])(?:\s|$))/;
const WORD_END = /[ \t。、，！？；]/;

const graphemes = new Intl.Segmenter();

/** The best place to end a part of at most `limit` units. It reads only one unit further than that. */
export function findCut(markdown: string, limit: number): Cut {
  const text = markdown.slice(0, limit + 1);
  const blocks = findBlocks(text);
  const segments = graphemes.segment(text);
  const inToken = coverage(text, matches(text, TOKENS));
  const inPhrase = coverage(text, phrasesOf(text, blocks));
  const blockStarts = new Set(blocks.filter((_, i) => blocks[i - 1]?.kind !== "heading").map((b) => b.start));
  const blockBefore = (at: number): Block | undefined => blocks.findLast((block) => block.start < at);

  const isBlock = (at: number): boolean => blockStarts.has(at);
  const isLine = (at: number): boolean =>
    text[at - 1] === "\n" && (blockBefore(at)?.kind === "fence" || !mayPartTableHeader(text, at));
  const isRow = (at: number): boolean =>
    isLine(at) && /fence|table|indented/.test(blockBefore(at)?.kind ?? "");
  // Half a surrogate pair at the end may yet turn out to belong to the grapheme before it.
  const isGrapheme = (at: number): boolean =>
    segments.containing(at)?.index === at && !/^\p{Surrogate}$/u.test(text.slice(at, at + 2));
  const isLetter = (at: number): boolean =>
    !inToken[at] && text[at - 1] !== "\n" && !BLOCK_MARK.test(text.slice(at, at + 16)) && isGrapheme(at);
  const isWord = (at: number): boolean =>
    (text[at] === " " || WORD_END.test(text.charAt(at - 1))) && isLetter(at);

  function cutAt(at: number): Cut | undefined {
    const block = blockBefore(at);
    const inside = block !== undefined && at <= block.end;
    if (block && !inside && mayGoOn(text, block)) return undefined;
    const seam = inside ? seamAt(text, block, at, limit / 2) : NO_SEAM;
    if (!seam || seam.reopen.length >= at) return undefined;
    const inCode = inside && block.kind === "fence";
    const head = (inCode ? text.slice(0, at).replace(/\n$/, "") : text.slice(0, at).trimEnd()) + seam.close;
    const inList = block?.inList === true && block.kind !== "indented";
    return head.length <= limit ? { ...seam, at, head, inCode, inList } : undefined;
  }

  // A good border is not worth a nearly empty message, unless a line of code or a row would break.
  const wellFilled = Math.ceil(limit / 4);
  const preferences: [isBorder: (at: number) => boolean, earliest: number][] = [
    [isBlock, wellFilled],
    [(at) => !inPhrase[at] && isLine(at), wellFilled],
    [isRow, 1],
    [(at) => !inPhrase[at] && isWord(at), wellFilled],
    [(at) => !inPhrase[at] && (isLine(at) || isWord(at)), 1],
    [(at) => !inPhrase[at] && isLetter(at), 1],
    [(at) => isLine(at) || isWord(at), wellFilled],
    [isLetter, 1],
    [isGrapheme, 1],
  ];
  for (const [isBorder, earliest] of preferences) {
    for (let at = text.length; at >= earliest; at--) {
      const cut = isBorder(at) && cutAt(at);
      if (cut) return cut;
    }
  }

  // What is left is one overlong grapheme, fence opening or table header.
  const splitsPair = (text.codePointAt(limit - 1) ?? 0) > 0xffff;
  const at = segments.containing(limit)?.index || (splitsPair ? limit - 1 : limit);
  return { ...NO_SEAM, at, head: text.slice(0, at), inCode: false, inList: false };
}

/** Whether too little of the next line is known to tell if it belongs to this table or fence. */
function mayGoOn(text: string, block: Block): boolean {
  const isOpen = block.kind === "table" || (block.kind === "fence" && !block.closed);
  return isOpen && /^\n[ \t>]*$/.test(text.slice(block.end));
}

/** The parser cannot know a table until it has seen the whole line under the header. */
function mayPartTableHeader(text: string, at: number): boolean {
  const previousLine = text.slice(text.lastIndexOf("\n", at - 2) + 1, at);
  return previousLine.includes("|") && /^[ \t>|:-]*$/.test(text.slice(at));
}

function phrasesOf(text: string, blocks: Block[]): Range[] {
  const lastLine = text.lastIndexOf("\n");
  const spans = blocks
    .flatMap((block) => findSpans(text, block))
    .map((span) =>
      span.kind === "backticks" && span.start > lastLine ? { ...span, end: text.length } : span,
    );
  return [...spans, ...matches(text, PHRASES)];
}

function matches(text: string, pattern: RegExp): Range[] {
  return Array.from(text.matchAll(pattern), (match) => ({
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** Marks the offsets that lie strictly inside any of the ranges. */
function coverage(text: string, ranges: Range[]): Uint8Array {
  const covered = new Uint8Array(text.length + 1);
  for (const { start, end } of ranges) covered.fill(1, start + 1, end);
  return covered;
}
