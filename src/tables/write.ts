import { RefusedError } from "../ports/errors.js";

export type Value = string | number | boolean | null;
export type FileFormat = "csv" | "xlsx";

const LONGEST_XLSX_TEXT = 32_767;

export async function writeRows(rows: Value[][], format: FileFormat): Promise<Uint8Array> {
  return format === "csv" ? Buffer.from(toCsv(rows)) : toXlsx(rows);
}

/** Each cell has its type, so no text can run as a formula or lose its zeros. */
async function toXlsx(rows: Value[][]): Promise<Uint8Array> {
  if (
    rows.some((row) => row.some((value) => typeof value === "string" && value.length > LONGEST_XLSX_TEXT))
  ) {
    throw new RefusedError(`A cell of an .xlsx holds at most ${LONGEST_XLSX_TEXT} characters. Make a .csv.`);
  }
  const { default: writeXlsx } = await import("write-excel-file/node");
  const columns = (rows[0] ?? []).map((_, x) => {
    const lengths = rows.slice(0, 100).map((row) => String(row[x] ?? "").length);
    return { width: Math.min(Math.max(8, ...lengths) + 2, 60) };
  });
  return writeXlsx(rows, { columns }).toBuffer();
}

/** The byte-order mark makes Excel read it as UTF-8. */
function toCsv(rows: Value[][]): string {
  return `\ufeff${rows.map((row) => `${row.map(toField).join(",")}\r\n`).join("")}`;
}

const LOOKS_LIKE_NUMBER_OR_DATE =
  /^(0\d+|\d{12,}|\d+e[+-]?\d+|\d{1,2}[-/]\d{1,4}|(jan|feb|mar|march|apr|may|jun|jul|aug|sept?|oct|nov|dec)-?\d{1,2})$/i;

/**
 * With semicolons as the separator, a spreadsheet starts a new cell inside our quotes. A list's "- item" is
 * spared, unless it could call a function, a program or another sheet.
 */
const INNER_FORMULA = /[;\t\r\n](?:[^\S\t\r\n]|")*(?=[=@＝＠]|[+\-＋－](?:\S|.*[(|!]))/g;

/** An apostrophe keeps a spreadsheet from running text as a formula, or making a number or a date of a code. */
function toField(value: Value): string {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(value) && !/^-\d+(\.\d+)?$/.test(value);
  const isMisread = LOOKS_LIKE_NUMBER_OR_DATE.test(value);
  const guarded = value.replace(INNER_FORMULA, "$&'");
  return `"${isFormula || isMisread ? "'" : ""}${guarded.replaceAll('"', '""')}"`;
}
