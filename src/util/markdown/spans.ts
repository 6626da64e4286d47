import MarkdownIt, { type StateInline } from "markdown-it";
import { type Block, findLines, type Range, splitAtPipes } from "./blocks.js";

export interface Span extends Range {
  /** `backticks` is a run that nothing closes, or not yet. */
  kind: "code" | "link" | "backticks";
}

const parser = new MarkdownIt();

/** The code spans and links of a block, in order of their starts. A link's label may hold code. */
export function findSpans(markdown: string, block: Block): Span[] {
  if (block.kind === "fence" || block.kind === "indented") return [];
  const source = markdown.slice(block.start, block.end);
  if (block.kind !== "table") return spansIn(source, block.start);

  // No span reaches from one cell into the next.
  return findLines(source).flatMap(({ start, end }) => {
    let offset = block.start + start;
    return splitAtPipes(source.slice(start, end)).flatMap((cell) => {
      const spans = spansIn(cell, offset);
      offset += cell.length + 1;
      return spans;
    });
  });
}

function spansIn(source: string, offset: number): Span[] {
  if (!/[`[]/.test(source)) return [];
  const state = new parser.inline.State(source, parser, {}, []);
  return Array.from(walk(state, 0, source.length), ({ kind, start, end }) => ({
    kind,
    start: start + offset,
    end: end + offset,
  }));
}

/** The parser's inline tokens carry no offsets, so this steps over them one at a time. */
function* walk(state: StateInline, from: number, to: number): Generator<Span> {
  for (let start = from; start < to; ) {
    state.pos = start;
    parser.inline.skipToken(state);
    const end = state.pos;
    const token = state.src.slice(start, end);
    if (token.startsWith("`")) {
      yield { kind: /[^`]/.test(token) ? "code" : "backticks", start, end };
    } else if (/^!?\[./s.test(token) && token.endsWith(")")) {
      yield { kind: "link", start, end };
      const bracket = start + token.indexOf("[");
      yield* walk(state, bracket + 1, parser.helpers.parseLinkLabel(state, bracket));
    }
    start = end;
  }
}
