import { CsvError, parse } from "csv-parse/sync";
import Papa from "papaparse";
import { type Document, plainDocument } from "./document.js";
import { reachOf, writeRows } from "./rows.js";

/** The earlier wins a tie: commas also turn up in numbers and sentences. */
const DELIMITERS = ["\t", ";", ",", "|"];
const SAMPLE_ROWS = 100;
const NUMBER_OR_DATE = /^[-+(\p{Sc} ]*\d[\d.,:/' -]*[%)\p{Sc}]?$/u;
const YEAR = /^(19|20)\d\d$/;
/** Under a title, these are more regular than the semicolons between them. */
const DECIMAL_COMMA = /(?<=[;\t][-+\d. ]{1,30}),(?=\d)/g;
const SEP_LINE = /^"?sep=(.)"?[,;\t]*\n/i;

export function readCsv(text: string): Document {
  const rows = parseCsv(text);
  // As plain text, nothing is lost or mislabelled.
  return plainDocument(rows.length === 0 ? text : writeTable(rows));
}

/** Names each value, if one of the first rows reads as a header. */
export function writeTable(rows: string[][]): string {
  const at = findHeader(rows.slice(0, SAMPLE_ROWS));
  if (at === -1) return writeRows(rows);
  return `${writeRows(rows.slice(0, at))}\n\n${writeRows(rows.slice(at + 1), rows[at])}`;
}

/** The filled rows of text with `\n` line ends. None for a single column, or a quote that is never closed. */
export function parseCsv(source: string, { keepsEmptyRows = false } = {}): string[][] {
  const [sepLine = "", named] = SEP_LINE.exec(source) ?? [];
  const text = source.slice(sepLine.length);
  const delimiter = named ?? guessDelimiter(text);
  if (!delimiter) return [];
  const leniency = {
    relax_column_count: true,
    relax_quotes: true,
    skip_records_with_empty_values: !keepsEmptyRows,
  };
  // Trimming reads `a, "b, c"` rightly, which Papa Parse cannot, but fails on `"b" c`.
  for (const trim of [true, false]) {
    try {
      return parse(text, { ...leniency, delimiter, record_delimiter: "\n", trim });
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
    }
  }
  return [];
}

function guessDelimiter(text: string): string | undefined {
  const { meta, errors } = Papa.parse(text.replace(DECIMAL_COMMA, ""), {
    delimitersToGuess: DELIMITERS,
    skipEmptyLines: true,
    preview: 1,
  });
  return errors.some(({ type }) => type === "Delimiter") ? undefined : meta.delimiter;
}

/** Titles and notes above the header are narrower than the table. Gives -1 if no row reads as names. */
function findHeader(rows: string[][]): number {
  const reach = commonest(rows.map(reachOf).filter((each) => each > 1));
  const firstFull = rows.findIndex((row) => reachOf(row) >= reach);
  return rows
    .slice(0, firstFull + 1)
    .findLastIndex((row) => reachOf(row) > Math.max(1, reach / 2) && row.every(isName));
}

function isName(cell: string): boolean {
  return cell.length <= 300 && (!NUMBER_OR_DATE.test(cell) || YEAR.test(cell));
}

/** The larger, on a tie. */
function commonest(numbers: number[]): number {
  const count = (number: number): number => numbers.filter((each) => each === number).length;
  return [...new Set(numbers)].sort((a, b) => count(b) - count(a) || b - a)[0] ?? 0;
}
