import { CsvError, type Options, parse } from "csv-parse/sync";
import { type Document, plainDocument } from "./document.js";
import { reachOf, writeRows } from "./rows.js";

/** The earlier wins a tie: commas also turn up in numbers and sentences. */
const DELIMITERS = ["\t", ";", ",", "|"];
const SAMPLE_ROWS = 100;
const NUMBER_OR_DATE = /^[-+(\p{Sc} ]*\d[\d.,:/' -]*[%)\p{Sc}]?$/u;
const YEAR = /^(19|20)\d\d$/;

export function readCsv(source: string): Document {
  const [hint = "", hinted] = /^"?sep=(.)"?[,;\t]*\n/i.exec(source) ?? [];
  const text = source.slice(hint.length);
  const delimiter = hinted ?? findDelimiter(text);
  const rows = delimiter ? parseRows(text, { delimiter }) : [];
  // A single column, or a quote that is never closed: as plain text, nothing is lost or mislabelled.
  if (rows.length === 0) return plainDocument(text);

  const at = findHeader(rows.slice(0, SAMPLE_ROWS));
  if (at === -1) return plainDocument(writeRows(rows));
  return plainDocument(`${writeRows(rows.slice(0, at))}\n\n${writeRows(rows.slice(at + 1), rows[at])}`);
}

function parseRows(text: string, options: Options): string[][] {
  const settings = {
    record_delimiter: "\n",
    relax_column_count: true,
    skip_records_with_empty_values: true,
    ...options,
  };
  // Trimming reads `a, "b, c"` rightly, but fails on `"b" c`, which relaxed quotes allow.
  for (const trim of [true, false]) {
    try {
      return parse(text, { ...settings, relax_quotes: true, trim });
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
    }
  }
  return [];
}

/** The one that splits the most rows into the same number of cells. */
function findDelimiter(text: string): string | undefined {
  const [best] = DELIMITERS.filter((delimiter) => text.includes(delimiter))
    .map((delimiter) => {
      const widths = parseRows(text, { delimiter, to: SAMPLE_ROWS }).map((row) => row.length);
      const split = widths.filter((width) => width > 1);
      const width = commonest(split);
      const rows = split.filter((each) => each === width).length;
      return { delimiter, width, rows, isTable: split.length > 1 && split.length >= widths.length / 3 };
    })
    .filter(({ isTable }) => isTable)
    .sort((a, b) => b.rows - a.rows || b.width - a.width);
  return best?.delimiter;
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
