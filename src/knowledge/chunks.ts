import { posix } from "node:path";
import type { Passage } from "../ports/knowledge.js";
import { headInBytes } from "../util/text.js";
import type { Document } from "./readers/index.js";

/** Bytes follow tokens more closely than characters do: this is about 500 tokens in any script. */
const MAX_CHUNK_BYTES = 2000;
const MAX_HEADING_BYTES = 200;

/** Where to cut, best first: after a paragraph, a line, a sentence, a word. */
const BREAKS = [/^.*\n\s*\n/s, /^.*\n/s, /^.*(?:[.!?]\s|[。！？])/s, /^.*[\s、，]/s];

export type Chunk = Pick<Passage, "headings" | "page" | "text">;

/** No chunk crosses a heading or a page. */
export function chunkDocument(
  path: string,
  document: Document,
): { title: string; url?: string; chunks: Chunk[] } {
  const [top, ...otherTops] = new Set(document.sections.map(({ headings }) => headings[0]));
  return {
    title: asHeading(document.title || (otherTops.length === 0 && top) || posix.parse(path).name),
    url: document.url,
    chunks: document.sections.flatMap((section) => {
      const headings = section.headings.map(asHeading);
      return Array.from(piecesOf(storable(section.text)), (text) => ({ headings, page: section.page, text }));
    }),
  };
}

function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const rest = text.slice(start);
    let piece = headInBytes(rest, MAX_CHUNK_BYTES);
    if (piece.length < rest.length) {
      // A last piece of a few words would make no sense alone.
      const leavesLittle = rest.length < piece.length * 1.5;
      if (leavesLittle) piece = headInBytes(piece, Math.floor((Buffer.byteLength(rest) * 2) / 3));
      piece = upToBreak(piece);
    }
    start += piece.length;
    if (piece.trim()) yield piece.trim();
  }
}

function upToBreak(text: string): string {
  const pieces = BREAKS.map((pattern) => pattern.exec(text)?.[0] ?? "");
  return pieces.find((piece) => piece.length > text.length / 2) ?? text;
}

function asHeading(text: string): string {
  return headInBytes(storable(text), MAX_HEADING_BYTES);
}

/** SQLite takes neither NUL nor half a surrogate pair. */
function storable(text: string): string {
  return text.replace(/[\0\p{Cs}]/gu, " ");
}
