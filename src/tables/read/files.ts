import { parseCsv } from "../../knowledge/readers/csv.js";
import { Unreadable } from "../../knowledge/readers/document.js";
import { charsetOf } from "../../knowledge/readers/formats.js";
import { SheetMarks } from "../../knowledge/readers/sheet-marks.js";
import { readSheets, type Sheet } from "../../knowledge/readers/sheets.js";
import { readText } from "../../knowledge/readers/text.js";
import { RefusedError } from "../../ports/errors.js";
import { type PackedTable, TABLE_LIMITS } from "../table.js";
import { buildTable, conventionOf, tidy } from "./build.js";
import { findLayout, type Row } from "./layout.js";
import { withMarks } from "./marks.js";
import { amountOf, type DecimalMark } from "./numbers.js";
import { withoutTotals } from "./totals.js";

export interface TableFile {
  name: string;
  mimeType?: string;
  bytes: Uint8Array;
}

/** A zip file, or one of Excel's older ones, whatever its name says. */
const WORKBOOK = /^(504b0304|d0cf11e0)/;
/** How spreadsheets, and `attach_file`, are told that a field is text. */
const MARKED_AS_TEXT = /^="(.*)"$|^'([-+=@\d].*)$/s;

const CODE_FENCE = /^```\w*\n(.*)\n```\n*$/s;

/** A table for each sheet that has rows. Throws a `RefusedError` that begins with the file's name. */
export function readTables({ name, mimeType, bytes }: TableFile): PackedTable[] {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    if (buffer.length === 0) throw new Unreadable("is empty.");
    const isWorkbook = /\.xls[xm]$/i.test(name) || WORKBOOK.test(buffer.toString("hex", 0, 4));
    return isWorkbook ? ofSheets(readSheets(buffer)) : ofText(readText(buffer, charsetOf(mimeType)));
  } catch (error) {
    if (error instanceof Unreadable) throw new RefusedError(`${name} ${error.message}`);
    if (error instanceof RefusedError) throw new RefusedError(`${name} cannot be a table. ${error.message}`);
    throw new RefusedError(`${name} is damaged, or is not the kind of file that its name says.`);
  }
}

function ofSheets(sheets: Sheet[]): PackedTable[] {
  const filled = sheets.filter(({ rows }) => rows.length > 0);
  if (filled.length > TABLE_LIMITS.sheets)
    throw new RefusedError(`It has more than ${TABLE_LIMITS.sheets} sheets, which is the limit. Split it.`);
  return filled.map(({ name, rows, isHidden, marks }) => ({
    ...ofRows(rows, ".", isHidden ? ["Its sheet is hidden in the file."] : [], marks),
    ...(filled.length > 1 && { sheet: name }),
  }));
}

function ofText(written: string): PackedTable[] {
  const text = written.replace(CODE_FENCE, "$1");
  const lines = text.split("\n", 1000).filter((line) => line.trim());
  if (lines.length === 0) throw new Unreadable("has no text.");
  // In a single column of amounts, a comma separates nothing.
  const isOneColumn =
    !/[,;\t|]/.test(lines[0] ?? "") && lines.slice(1).every((line) => amountOf(line.trim()));
  const parsed = isOneColumn ? [] : parseCsv(text, { keepsEmptyRows: true });
  if (parsed.length === 0 && text.split('"').length % 2 === 0 && /(^|[,;\t])"/m.test(text)) {
    throw new Unreadable("has a quotation mark that is never closed. Save it again from a spreadsheet.");
  }
  const rows = parsed.length > 0 ? parsed : text.split("\n").map((line) => [line.replace(/^"(.*)"$/, "$1")]);
  const doubts =
    parsed.length === 0 && !isOneColumn && lines.some((line) => /[,;\t|]/.test(line))
      ? ["No separator fits its lines, so each line is one value."]
      : [];
  const unmarked = rows.map((row) => row.map((field) => field.replace(MARKED_AS_TEXT, "$1$2")));
  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  const hasSemicolons = lines.filter((line) => line.includes(";")).length * 2 > lines.length;
  return [ofRows(unmarked, hasSemicolons ? "," : ".", doubts)];
}

function ofRows(rows: Row[], likely: DecimalMark, doubts: string[], marks = new SheetMarks()): PackedTable {
  const tidied = rows.map((row) => row.map(tidy));
  const layout = findLayout(tidied);
  const convention = conventionOf(layout.body, likely);
  const totals = withoutTotals(
    layout.body,
    convention.mark,
    new Set(tidied.filter((_, y) => marks.sumRows.has(y))),
  );
  return buildTable(
    withMarks(
      {
        header: layout.header,
        body: totals.body,
        remarks: [...layout.remarks, ...totals.remarks],
        doubts: [...doubts, ...layout.doubts, ...totals.doubts],
      },
      tidied,
      marks,
    ),
    convention,
  );
}
