import { oneLine } from "../../util/text.js";
import { MAX_TEXT_LENGTH, tooMuchText } from "./document.js";

/** A line for each row. With a header, each value is named, so a row can be read away from its table. */
export function writeRows(rows: string[][], header?: string[]): string {
  if (header && rows.length === 0) return writeRows([header]);
  const names = header?.map(oneLine);
  const lines: string[] = [];
  let length = 0;
  for (const row of rows) {
    const values = row.map(oneLine);
    const cells = names ? values.flatMap((value, column) => named(value, names[column])) : values;
    const line = cells.slice(0, reachOf(cells)).join(" | ");
    length += line.length;
    if (length > MAX_TEXT_LENGTH) throw tooMuchText();
    if (line) lines.push(line);
  }
  return lines.join("\n");
}

/** How many cells a row has, up to its last filled one. */
export function reachOf(row: string[]): number {
  return row.findLastIndex((cell) => cell.trim() !== "") + 1;
}

function named(value: string, name: string | undefined): string[] {
  if (!value) return [];
  return [name ? `${name}: ${value}` : value];
}
