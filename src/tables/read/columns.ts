import { dateOfSerial } from "../../knowledge/readers/number-formats.js";
import type { SheetCell } from "../../knowledge/readers/sheets.js";
import type { Cell } from "../../ports/tables.js";
import { clip } from "../../util/text.js";
import { plural } from "../../util/wording.js";
import type { Column } from "../table.js";
import { dayOf } from "./dates.js";
import { type Amount, amountOf, type DecimalMark, decimalsOf, distinctUnits, markOf } from "./numbers.js";

export interface Filled extends Column {
  values: Cell[];
}

/** What the rest of a file says of its decimal mark. */
export interface Convention {
  mark: DecimalMark;
  isProven: boolean;
}

const NOTHING = /^(-+|[–—?]|n\/?a|n\.a\.|null|none|nan|\\N|#[A-Z/0!?]+)$/iu;
const ID_DIGITS = /^(0\d+|-?\d{16,}|\+\d{9,})$/;
const ID_NAME =
  /(^|[^\p{L}])(id|sku|code|zip|postcode|plz|phone|tel|ean|upc|isbn|iban|ref|no|nr|version)\.?$/iu;
/** These may also head amounts, so the name alone is not enough. */
const CODE_NAME = /account|acct|konto|compte|cuenta|section|item|position/i;
const DATE_NAME = /(^|[^\p{L}])(?<!per.|to.)(date|day|fecha)($|[^\p{L}])|datum|[_ ](at|on)$|日付|日期/iu;
const MEASURE = /^-?\d[\d.,]* ?\p{L}{1,6}$/u;
/** From 1954 to 2064. */
const SERIALS = { first: 20_000, last: 60_000 };

const isNothing = (cell: SheetCell): boolean =>
  cell === null || (typeof cell === "string" && NOTHING.test(cell));

export function amountIn(cell: SheetCell): Amount | undefined {
  if (typeof cell === "number") return { ".": cell, ",": cell };
  return typeof cell === "string" ? amountOf(cell) : undefined;
}

/** The column in the type that most of it has. Where that loses something, further columns keep it. */
export function readColumn(name: string, cells: SheetCell[], convention: Convention): Filled[] {
  const given = cells.filter((cell) => !isNothing(cell));
  const words = name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  if (given.length === 0) return [asText(name, cells)];
  if (given.every((cell) => /^(true|false)$/i.test(String(cell)))) {
    const values = cells.map((cell) => (isNothing(cell) ? null : Number(/true/i.test(String(cell)))));
    return [{ name, type: "boolean", doubts: [], values }];
  }
  const isId = ID_NAME.test(words)
    ? given.some((cell) => !/^[1-9]\d{0,14}$|^0$/.test(String(cell)))
    : given.some((cell) => typeof cell === "string" && ID_DIGITS.test(cell)) && !given.some(hasFraction);
  if (isId) {
    const rounded = given.find((cell) => /^\d[.,]\d+E\+\d\d$/i.test(String(cell)));
    return [asText(name, cells, rounded ? [`a spreadsheet has rounded ids such as ${quoted(rounded)}`] : [])];
  }
  if (CODE_NAME.test(words) && twinsIn(cells)) return [asText(name, cells)];
  const amounts = cells.map(amountIn);
  const numbers = amounts.filter(Boolean).length;
  const hasSerials = DATE_NAME.test(words) && amounts.every((amount) => !amount || isSerial(amount));
  if (numbers * 2 >= given.length && !hasSerials) return asNumbers(name, cells, amounts, convention);
  const dates = asDates(name, cells, given.length, hasSerials);
  if (dates) return dates;
  const measures = given.filter((cell) => MEASURE.test(String(cell))).length;
  const looksNumeric = numbers * 10 > given.length || measures * 2 > given.length;
  const word = given.find((cell) => !amountIn(cell));
  return [
    asText(
      name,
      cells,
      looksNumeric ? [`values such as ${quoted(word)} make it text, so sums of it are wrong`] : [],
    ),
  ];
}

const hasFraction = (cell: SheetCell): boolean =>
  /\d[.,]\d\d?(?![\d.,])/.test(String(cell)) && !!amountIn(cell);

/** Two values, such as 4000.10 and 4000.1, that are one number but may be two codes. */
function twinsIn(cells: SheetCell[]): [string, string] | undefined {
  const padded = new Map<SheetCell, string>();
  for (const cell of cells) {
    if (typeof cell === "string" && /^\d+[.,]\d*[1-9]0+$/.test(cell))
      padded.set(cell.replace(/0+$/, ""), cell);
  }
  const short = cells.find((cell) => padded.has(cell));
  return short ? [padded.get(short) ?? "", String(short)] : undefined;
}

function asText(name: string, cells: SheetCell[], doubts: string[] = []): Filled {
  return { name, type: "text", doubts, values: cells.map((cell) => (cell === null ? null : String(cell))) };
}

function asNumbers(
  name: string,
  cells: SheetCell[],
  amounts: (Amount | undefined)[],
  convention: Convention,
): Filled[] {
  const proven = markOf(amounts);
  const mark = proven ?? convention.mark;
  const other = mark === "." ? "," : ".";
  const values = amounts.map((amount) => amount?.[mark] ?? amount?.[other] ?? null);
  const doubts: string[] = [];
  const stray = amounts.findIndex((amount) => amount && amount[mark] === undefined);
  const unclear = amounts.findIndex(
    (amount) => amount && (amount[other] ?? amount[mark]) !== (amount[mark] ?? amount[other]),
  );
  if (stray !== -1)
    doubts.push(`it mixes decimal points and commas: ${quoted(cells[stray])} is read as ${values[stray]}`);
  if (unclear !== -1 && (stray !== -1 || !proven)) {
    const reading = `${quoted(cells[unclear])} is read as ${values[unclear]}`;
    doubts.push(
      convention.isProven && stray === -1
        ? `${reading}, going by the other columns' decimal mark`
        : `ambiguous: ${reading}, but may mean ${amounts[unclear]?.[other]}. Say so, or ask`,
    );
  }
  const units = distinctUnits(amounts.flatMap((amount) => amount?.unit ?? []));
  if (units.length > 1)
    doubts.push(`it mixes ${units.slice(0, 5).join(" and ")}, which must not be added up`);
  else if (units[0] === "%") doubts.push("percentages are fractions here: 5% is 0.05");
  const twins = twinsIn(cells);
  if (twins) doubts.push(`${twins.map(quoted).join(" and ")} are one number here, but may be two codes`);

  const isWhole = values.every((value) => value === null || Number.isSafeInteger(value));
  // SQLite divides integers without a remainder, which nobody expects of money.
  const isMoney =
    units.length > 0 || cells.some((cell) => typeof cell === "string" && /[.,]\d\d?$/.test(cell));
  const column: Filled = { name, type: isWhole && !isMoney ? "integer" : "number", doubts, values };
  if (units.length === 1 && units[0] !== "%") column.unit = units[0];
  if (!isWhole) {
    column.decimals = values.reduce((most: number, value) => Math.max(most, decimalsOf(value ?? 0)), 0);
    column.magnitude = values.reduce((sum: number, value) => sum + Math.abs(value ?? 0), 0);
  }
  return withLeftovers(column, cells, "numbers", units.length > 1 || !!twins);
}

function isSerial(amount: Amount): boolean {
  const value = amount["."] ?? amount[","] ?? 0;
  return !amount.unit && value >= SERIALS.first && value <= SERIALS.last;
}

function asDates(name: string, cells: SheetCell[], given: number, hasSerials: boolean): Filled[] | undefined {
  let serial: SheetCell = null;
  const days = cells.map((cell) => {
    const amount = hasSerials ? amountIn(cell) : undefined;
    if (!amount) return typeof cell === "string" ? dayOf(cell) : undefined;
    serial ??= cell;
    const day = dateOfSerial(amount["."] ?? amount[","] ?? 0);
    return { dmy: day, mdy: day, hasShortYear: false };
  });
  if (days.filter(Boolean).length * 2 <= given) return undefined;
  const doubts: string[] = [];
  if (serial) doubts.push(`numbers such as ${serial} are read as Excel's dates, counted from 1900`);
  const short = days.findIndex((day) => day?.hasShortYear);
  if (short !== -1)
    doubts.push(`in ${quoted(cells[short])} the year is taken to come last, and to lie from 1930 to 2029`);

  const inOrder = (order: "dmy" | "mdy", suffix = ""): Filled => {
    const values = days.map((day) => day?.[order] ?? day?.dmy ?? day?.mdy ?? null);
    return { name: name + suffix, type: "date", doubts: suffix ? [] : doubts, values };
  };
  const isDayFirst = days.some((day) => day && !day.mdy);
  const isMonthFirst = days.some((day) => day && !day.dmy);
  const unclear = days.findIndex((day) => day?.dmy && day.mdy && day.dmy !== day.mdy);
  if (unclear === -1 || isDayFirst !== isMonthFirst) {
    return withLeftovers(inOrder(isMonthFirst ? "mdy" : "dmy"), cells, "dates", serial !== null);
  }
  // Nobody puts the month first between dots.
  if (!isMonthFirst && /^\d+\./.test(String(cells[unclear]))) {
    doubts.push(`${quoted(cells[unclear])} is read with the day first`);
    return withLeftovers(inOrder("dmy"), cells, "dates", false);
  }
  doubts.push(
    `ambiguous: ${quoted(cells[unclear])} may have the day or the month first. ${name}_dmy and ${name}_mdy hold each reading. Ask which is meant, or say which you used`,
  );
  return [asText(name, cells, doubts), inOrder("dmy", "_dmy"), inOrder("mdy", "_mdy")];
}

function withLeftovers(column: Filled, cells: SheetCell[], kind: string, isLossy: boolean): Filled[] {
  const left = cells.filter((cell, at) => cell !== null && column.values[at] === null);
  if (left.length > 0) {
    const examples = [...new Set(left)].slice(0, 3).map(quoted).join(", ");
    column.doubts.push(
      `NULL stands for ${plural(left.length, "value")} that cannot be read as ${kind}: ${examples}`,
    );
  }
  if (left.includes("#UNCALCULATED"))
    column.doubts.push("its formulas have no stored values: open the file in Excel and save it");
  if (!isLossy && left.every(isNothing)) return [column];
  column.doubts.push(`${column.name}_text holds it as written`);
  return [column, asText(`${column.name}_text`, cells)];
}

export const quoted = (cell: SheetCell | undefined): string => JSON.stringify(clip(String(cell), 40));
