import MarkdownIt, { type Token } from "markdown-it";

/** Offsets in the source; `end` is exclusive. */
export interface Range {
  start: number;
  end: number;
}

/** A block that holds no other. It covers whole lines, list and quote marks included, but no final break. */
export type Block = Range & { inList: boolean } & (
    | { kind: "paragraph" | "heading" | "indented" | "table" }
    | { kind: "fence"; marker: string; language: string; closed: boolean }
  );

const parser = new MarkdownIt();
parser.core.ruler.enableOnly(["normalize", "block"]);
// Link definitions leave no token, so they are read as paragraphs instead.
parser.block.ruler.disable("reference");

const KINDS = new Map<string, Block["kind"]>([
  ["paragraph_open", "paragraph"],
  ["heading_open", "heading"],
  ["code_block", "indented"],
  ["table_open", "table"],
  ["fence", "fence"],
]);

export function findBlocks(markdown: string): Block[] {
  const lines = findLines(markdown);
  const blocks: Block[] = [];
  let listDepth = 0;
  for (const token of parser.parse(markdown, {})) {
    if (token.tag === "li") listDepth += token.nesting;
    const kind = KINDS.get(token.type);
    if (!kind || !token.map) continue;
    const own = lines.slice(...token.map);
    const last = own.at(-1) ?? { start: 0, end: 0 };
    const block = { start: own[0]?.start ?? 0, end: last.end, inList: listDepth > 0 };
    if (kind !== "fence") {
      blocks.push({ ...block, kind });
      continue;
    }
    const language = token.info.trim().split(/\s/, 1).join("");
    const closed =
      hasSpareLine(token, own.length) && markdown.slice(last.start, last.end).includes(token.markup);
    blocks.push({ ...block, kind, marker: token.markup, language, closed });
  }
  return blocks;
}

/** Whether a fence has a line besides its opening and its content. */
function hasSpareLine({ content }: Token, lineCount: number): boolean {
  const contentLines = content === "" ? 0 : content.replace(/\n$/, "").split("\n").length;
  return lineCount > contentLines + 1;
}

export function findLines(text: string): Range[] {
  const lines: Range[] = [];
  let start = 0;
  for (const match of text.matchAll(/\r\n?|\n/g)) {
    lines.push({ start, end: match.index });
    start = match.index + match[0].length;
  }
  lines.push({ start, end: text.length });
  return lines;
}

/** The indentation, list marks and quote marks that begin a line. */
export function marginOf(line: string): string {
  return /^(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])[ \t])*/.exec(line)?.[0] ?? "";
}

/** The margin that keeps a further line in the same list item and quote as this one. */
export function marginAfter(line: string): string {
  return marginOf(line).replace(/[^\t>]/g, " ");
}

/** What stands before, between and after the pipes of a table row. */
export function splitAtPipes(row: string): string[] {
  return row.split(/(?<!\\)\|/);
}
