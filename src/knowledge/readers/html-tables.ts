import type { DomNode, FormatCallback } from "html-to-text";
import { tooMuchText } from "./document.js";
import { inside, textOf } from "./html-nodes.js";
import { writeRows } from "./rows.js";

const MAX_SPAN = 100;
const MAX_CELLS = 2_000_000;

/** A line for each row. The library's own tables are aligned columns, which mean nothing once cut apart. */
export const formatTable: FormatCallback = (table, walk, builder) => {
  function read(cell: DomNode): string {
    let text = "";
    builder.openBlock();
    walk([cell], builder);
    builder.closeBlock({
      blockTransform(written) {
        text = written;
        return "";
      },
    });
    return text.trim();
  }
  // A table that holds headings, code or other tables is there for layout.
  const isLayout = table.attribs.role === "presentation" || inside(table, /^(table|pre|h[1-6])$/).length > 0;
  const rows = isLayout ? [] : inside(table, /^tr$/).map((row) => inside(row, /^t[dh]$/));
  builder.openBlock({ leadingLineBreaks: 2 });
  if (rows.length === 0) walk(table.children, builder);
  const lines = rows.length > 0 && [...inside(table, /^caption$/).map(read), writeTable(rows, read)];
  builder.closeBlock({ trailingLineBreaks: 2, blockTransform: (text) => (lines ? lines.join("\n") : text) });
};

function writeTable(rows: DomNode[][], read: (cell: DomNode) => string): string {
  const grid = toGrid(rows, read);
  const leading = rows.findIndex((cells) => !cells.every(isHeaderCell));
  const headerRows = grid.slice(0, Math.max(leading, 0));
  // Under "Price" that spans two columns stand "Price Net" and "Price Gross".
  const header = headerRows
    .at(-1)
    ?.map((_, column) => [...new Set(headerRows.map((row) => row[column]))].join(" "));
  return writeRows(grid.slice(headerRows.length), header);
}

/** People mark a header by making it bold more often than by saying so. */
function isHeaderCell(cell: DomNode): boolean {
  if (cell.name === "th" || cell.parent?.parent?.name === "thead") return true;
  const bold = inside(cell, /^(b|strong)$/).map(textOf);
  return bold.join("").trim() === textOf(cell).trim();
}

/** A merged cell is repeated in each place that it covers, so that later cells keep their columns. */
function toGrid(rows: DomNode[][], read: (cell: DomNode) => string): string[][] {
  const grid: string[][] = rows.map(() => []);
  let size = 0;
  for (const [top, cells] of rows.entries()) {
    let left = 0;
    for (const cell of cells) {
      while (grid[top]?.[left] !== undefined) left++;
      const text = read(cell);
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
