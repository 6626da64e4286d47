import { type Element, isTag } from "domhandler";
import { DomUtils } from "htmlparser2";
import { tooMuchText } from "./document.js";
import { writeRows } from "./rows.js";

const MAX_SPAN = 100;
const MAX_CELLS = 2_000_000;

/** A table that holds headings, code or other tables is there for layout. */
export function isDataTable({ attribs, children }: Element): boolean {
  const isLayout = DomUtils.existsOne(({ name }) => /^(table|pre|h[1-6])$/.test(name), children);
  return (
    !isLayout && attribs.role !== "presentation" && DomUtils.existsOne(({ name }) => name === "tr", children)
  );
}

export function writeTable(table: Element, textOf: (element: Element) => string): string {
  const rows = named(table, /^tr$/).map((row) => named(row, /^t[dh]$/));
  const grid = toGrid(rows, textOf);
  const leading = rows.findIndex((cells) => !cells.every(isHeaderCell));
  const headerRows = grid.slice(0, Math.max(leading, 0));
  // Under "Price" that spans two columns stand "Price Net" and "Price Gross".
  const header = headerRows
    .at(-1)
    ?.map((_, column) => [...new Set(headerRows.map((row) => row[column]))].join(" "));
  const body = writeRows(grid.slice(headerRows.length), header);
  return [...named(table, /^caption$/).map(textOf), body].join("\n");
}

function named({ children }: Element, pattern: RegExp): Element[] {
  return DomUtils.findAll(({ name }) => pattern.test(name), children);
}

/** People mark a header by making it bold more often than by saying so. */
function isHeaderCell(cell: Element): boolean {
  const group = cell.parent?.parent;
  if (cell.name === "th" || (group && isTag(group) && group.name === "thead")) return true;
  const bold = DomUtils.textContent(named(cell, /^(b|strong)$/));
  return bold.trim() === DomUtils.textContent(cell).trim();
}

/** A merged cell is repeated in each place that it covers, so that later cells keep their columns. */
function toGrid(rows: Element[][], textOf: (cell: Element) => string): string[][] {
  const grid: string[][] = rows.map(() => []);
  let size = 0;
  for (const [top, cells] of rows.entries()) {
    let left = 0;
    for (const cell of cells) {
      while (grid[top]?.[left] !== undefined) left++;
      const text = textOf(cell);
      const width = cells.length === 1 ? 1 : span(cell.attribs.colspan);
      for (const row of grid.slice(top, top + span(cell.attribs.rowspan))) {
        size += Math.max(left + width - row.length, width);
        if (size > MAX_CELLS) throw tooMuchText();
        for (let column = left; column < left + width; column++) row[column] = text;
      }
    }
  }
  return grid.map((row) => Array.from(row, (cell) => cell ?? ""));
}

function span(attribute = ""): number {
  return Math.min(Math.max(Number.parseInt(attribute, 10) || 1, 1), MAX_SPAN);
}
