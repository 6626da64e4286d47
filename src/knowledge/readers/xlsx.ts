import { writeTable } from "./csv.js";
import type { Document } from "./document.js";
import { Outline } from "./outline.js";
import { readSheets } from "./sheets.js";

/** A section for each sheet that holds anything, under its name. */
export function readXlsx(bytes: Buffer): Document {
  const sheets = readSheets(bytes);
  const outline = new Outline();
  for (const { name, isHidden, rows } of sheets) {
    const filled = rows.filter((row) => row.length > 0).map((row) => row.map((cell) => String(cell ?? "")));
    if (filled.length === 0) continue;
    outline.heading(1, isHidden ? `${name} (hidden sheet)` : name);
    outline.block(writeTable(filled).normalize("NFC"));
  }
  return { sections: outline.finish() };
}
