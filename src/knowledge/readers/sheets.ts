import { Unreadable } from "./document.js";
import { formatNumber, type NumberFormat, numberFormatOf } from "./number-formats.js";
import { currencyOf, SheetMarks } from "./sheet-marks.js";
import { type Attributes, WorkbookParts } from "./workbook-parts.js";

/** A date or a time is ISO text, an error such as `#N/A` is its text, and a formula is its stored value. */
export type SheetCell = string | number | boolean | null;

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** Each row ends at its last filled cell, so an empty row is `[]`. */
  rows: SheetCell[][];
  marks: SheetMarks;
}

/** Stands for a formula whose value was not saved, as scripts write them. */
export const UNCALCULATED = "#UNCALCULATED";

/** Gaps count, since a single far cell would fill memory with them. */
const MAX_CELLS = 10_000_000;
/** Excel shows no more. Further digits are the noise of binary fractions. */
const DIGITS = 15;

interface Format {
  kind: NumberFormat;
  currency?: string;
}

interface Workbook {
  strings: string[];
  formats: Format[];
  epoch: 1900 | 1904;
  spend(cells: number): void;
}

/** The worksheets of an XLSX file, read on the caller's thread. Throws `Unreadable`, or any error for a damaged file. */
export function readSheets(bytes: Uint8Array): Sheet[] {
  const parts = new WorkbookParts(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  const main = parts.linksOf().find(({ type }) => type === "officeDocument")?.path ?? "xl/workbook.xml";
  const links = parts.linksOf(main);
  const [strings, styles] = ["sharedStrings", "styles"].map((kind) =>
    links.find(({ type }) => type === kind),
  );
  let cells = 0;
  const workbook: Workbook = {
    strings: strings ? stringsIn(parts, strings.path) : [],
    formats: styles ? formatsIn(parts, styles.path) : [],
    epoch: /^(1|true)$/.test(parts.elements(main, "workbookPr")[0]?.date1904 ?? "") ? 1904 : 1900,
    spend(more) {
      cells += more;
      if (cells > MAX_CELLS)
        throw new Unreadable(`is too large: the limit is ${MAX_CELLS / 1e6} million cells.`);
    },
  };
  return parts.elements(main, "sheet").flatMap(({ name = "", state = "visible", ...rest }) => {
    const [, id] = Object.entries(rest).find(([key]) => key.endsWith(":id")) ?? [];
    const link = links.find((each) => each.id === id && each.type === "worksheet");
    return link ? [{ name, isHidden: state !== "visible", ...rowsIn(parts, link.path, workbook) }] : [];
  });
}

function stringsIn(parts: WorkbookParts, path: string): string[] {
  const strings: string[] = [];
  let whole = "";
  // A phonetic guide repeats Japanese text as it is spoken.
  let isGuide = false;
  parts.visit(path, {
    open(name) {
      if (name === "si") whole = "";
      if (name === "rPh") isGuide = true;
    },
    close(name, text) {
      if (name === "t" && !isGuide) whole += text;
      if (name === "rPh") isGuide = false;
      if (name === "si") strings.push(unescaped(whole));
    },
  });
  return strings;
}

/** By the number of a cell's style. */
function formatsIn(parts: WorkbookParts, path: string): Format[] {
  const codes = new Map<string, string | undefined>();
  const formats: Format[] = [];
  let isOfCells = false;
  parts.visit(path, {
    open(name, { numFmtId = "0", formatCode }) {
      if (name === "numFmt") codes.set(numFmtId, formatCode);
      const code = codes.get(numFmtId);
      if (name === "xf" && isOfCells)
        formats.push({ kind: numberFormatOf(Number(numFmtId), code), currency: currencyOf(code) });
      else if (name.endsWith("Xfs")) isOfCells = name === "cellXfs";
    },
  });
  return formats;
}

function rowsIn(parts: WorkbookParts, path: string, workbook: Workbook): Pick<Sheet, "rows" | "marks"> {
  const marks = new SheetMarks();
  const rows: SheetCell[][] = [];
  let [y, x] = [-1, -1];
  let cell: Attributes = {};
  let stored = "";
  let formula: string | undefined;

  function put(atY: number, atX: number, value: SheetCell): void {
    workbook.spend(Math.max(atY + 1 - rows.length, 0) + Math.max(atX + 1 - (rows[atY]?.length ?? 0), 1));
    while (rows.length <= atY) rows.push([]);
    const row = rows[atY] ?? [];
    while (row.length < atX) row.push(null);
    row[atX] = value;
  }

  /** A label that is merged down over several rows holds for each. An amount counts once. */
  function fillDown(range: string): void {
    const [[top, left] = [0, 0], [bottom] = [0]] = range.split(":").map(positionOf);
    const label = rows[top]?.[left];
    if (typeof label !== "string") return;
    for (let below = top + 1; below <= Math.min(bottom, rows.length - 1); below++) {
      if (rows[below]?.length) put(below, left, label);
      else workbook.spend(1);
    }
  }

  parts.visit(path, {
    open(name, attributes) {
      if (name === "c") {
        [cell, stored, formula] = [attributes, "", undefined];
        x = attributes.r ? positionOf(attributes.r)[1] : x + 1;
      } else if (name === "row") {
        [y, x] = [attributes.r ? Number(attributes.r) - 1 : y + 1, -1];
        if (/^(1|true)$/.test(attributes.hidden ?? "")) marks.hiddenRows.add(y);
      } else if (name === "mergeCell") fillDown(attributes.ref ?? "");
    },
    close(name, text) {
      if (name === "v" || name === "t") stored += text;
      if (name === "f") formula = text;
      if (name !== "c") return;
      const isUncalculated = formula !== undefined && stored === "" && cell.t !== "str";
      const value = isUncalculated ? UNCALCULATED : stored && cellOf(stored, cell, workbook);
      if (value !== "") put(y, x, value);
      if (formula !== undefined) marks.noteFormula(y, x, value, addsUpAbove(formula, y, x));
      const currency = typeof value === "number" && workbook.formats[Number(cell.s ?? 0)]?.currency;
      if (currency) marks.noteCurrency(y, x, currency);
    },
  });
  return { rows, marks };
}

function cellOf(stored: string, { t: type = "n", s: style }: Attributes, workbook: Workbook): SheetCell {
  if (type === "s") return workbook.strings[Number(stored)] ?? "";
  if (type === "b") return stored === "1" || stored === "true";
  if (type === "d") return stored.replace(/T00:00:00(\.0+)?Z?$/, "");
  if (type !== "n" || !Number.isFinite(Number(stored))) return unescaped(stored);
  if (stored.length > DIGITS && /^\d+$/.test(stored)) return stored;
  const value = stored.length > DIGITS ? Number(Number(stored).toPrecision(DIGITS)) : Number(stored);
  return formatNumber(value, workbook.formats[Number(style ?? 0)]?.kind ?? "plain", workbook.epoch);
}

/** Whether a formula does nothing but add and subtract cells above it in its own column. */
function addsUpAbove(formula: string, y: number, x: number): boolean {
  const terms = formula
    .replaceAll("$", "")
    .replace(/SUM\(|SUBTOTAL\((9|109),/gi, "")
    .split(/[-+,:() ]+/)
    .filter(Boolean);
  return (
    terms.length > 1 &&
    terms.every((term) => /^[A-Z]+\d+$/i.test(term) && positionOf(term)[0] < y && positionOf(term)[1] === x)
  );
}

/** `B3` is row 2 and column 1. */
function positionOf(address: string): [y: number, x: number] {
  const digitsAt = address.search(/\d/);
  let column = 0;
  for (let at = 0; at < digitsAt; at++) column = column * 26 + (address.charCodeAt(at) & 31);
  return [Number(address.slice(digitsAt)) - 1, column - 1];
}

const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_escape, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
