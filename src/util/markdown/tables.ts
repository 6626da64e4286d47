import MarkdownIt from "markdown-it";
import stringWidth from "string-width";
import { findBlocks, marginAfter, marginOf, splitAtPipes } from "./blocks.js";

/** Beyond this many columns, a code block wraps in a narrow window and the alignment is lost. */
const MAX_GRID_WIDTH = 60;
const GAP = "  ";

/** Addresses, and tokens for mentions, emoji and times. None of them works inside a code block. */
const LIVE_TEXT = /https?:\/\/|<(?:[@#/]|[at]?:)/;
const DISPENSABLE_MARKUP = /^(?:text|code_inline|(?:strong|em)_(?:open|close))$/;

const parser = new MarkdownIt();

/** Rewrites tables for a place that cannot show them: as an aligned code block, or else as a list. */
export function tablesToText(markdown: string): string {
  if (!markdown.includes("|")) return markdown;
  let result = "";
  let done = 0;
  for (const { kind, start, end } of findBlocks(markdown)) {
    if (kind !== "table") continue;
    result += markdown.slice(done, start) + rewrite(markdown.slice(start, end));
    done = end;
  }
  return result + markdown.slice(done);
}

function rewrite(table: string): string {
  const margin = marginOf(table);
  const [header = [], delimiters = [], ...body] = table
    .slice(margin.length)
    .split(/\r\n?|\n/)
    .map(cellsOf);
  // A stray pipe makes a row too long. GFM drops the excess; here it stays in the last cell.
  const last = header.length - 1;
  const rows = body.map((row) => [...row.slice(0, last), row.slice(last).join(" | ")]);
  const lines = asGrid([header, ...rows], delimiters) ?? asList(header, rows);
  return margin + lines.join(`\n${marginAfter(table)}`);
}

function cellsOf(row: string): string[] {
  const cells = splitAtPipes(row.replace(/^[ \t>]*/, "").trimEnd());
  if (cells[0] === "") cells.shift();
  if (cells.at(-1) === "") cells.pop();
  return cells.map((cell) =>
    cell
      .replaceAll("\\|", "|")
      .replace(/<br ?\/?>/gi, " ")
      .trim(),
  );
}

function asGrid(rows: string[][], delimiters: string[]): string[] | undefined {
  const widths = delimiters.map(() => 1);
  const plainRows: string[][] = [];
  for (const row of rows) {
    const cells = row.map(plainText);
    if (!cells.every((cell) => cell !== undefined)) return undefined;
    for (const [column, cell] of cells.entries()) {
      widths[column] = Math.max(widths[column] ?? 1, stringWidth(cell));
    }
    if (widths.reduce((sum, width) => sum + GAP.length + width) > MAX_GRID_WIDTH) return undefined;
    plainRows.push(cells);
  }
  const rule = widths.map((width) => "-".repeat(width));
  const lines = plainRows.toSpliced(1, 0, rule).map((cells) =>
    widths
      .map((width, column) => align(cells[column] ?? "", width, delimiters[column] ?? ""))
      .join(GAP)
      .trimEnd(),
  );
  return ["```", ...lines, "```"];
}

/** Undefined if the cell would lose meaning inside a code block, or could end the block. */
function plainText(cell: string): string | undefined {
  if (LIVE_TEXT.test(cell)) return undefined;
  if (!/[\\`*_~[<&\t]/.test(cell)) return cell;
  const tokens = parser.parseInline(cell, {})[0]?.children ?? [];
  if (!tokens.every((token) => DISPENSABLE_MARKUP.test(token.type))) return undefined;
  const text = tokens.map((token) => token.content).join("");
  return text.includes("```") ? undefined : text.replace(/\s+/g, " ");
}

function align(cell: string, width: number, delimiter: string): string {
  const spare = width - stringWidth(cell);
  const share = !delimiter.endsWith(":") ? 0 : delimiter.startsWith(":") ? 0.5 : 1;
  const before = Math.floor(spare * share);
  return " ".repeat(before) + cell + " ".repeat(spare - before);
}

function asList(header: string[], rows: string[][]): string[] {
  const labels = header.map((cell) => cell && (cell.includes("**") ? `${cell}: ` : `**${cell}:** `));
  const lines = rows.flatMap((row) =>
    row
      .flatMap((cell, column) => (cell ? [`${labels[column]}${cell}`] : []))
      .map((field, index) => `${index === 0 ? "-" : " "} ${field}`),
  );
  return lines.length > 0 ? lines : [header.join(" · ")];
}
