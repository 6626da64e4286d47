import { clip } from "../../util/text.js";
import { plural } from "../../util/wording.js";
import { amountIn } from "./columns.js";
import { filledIn, lineOf, type Row } from "./layout.js";
import type { DecimalMark } from "./numbers.js";
import { Above, allAddUp, type Numbers, someAddUp } from "./sums.js";

const WORDS =
  "(?:grand |sub-? ?|sous-)?totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt|gesamtsumme|gesamtergebnis|zwischensumme|insgesamt|razem|итого|всего|合計|合计|総計|总计|小計|小计|합계";
const LABEL = new RegExp(`^(?:${WORDS}) ?:?$`, "iu");
const HAS_LABEL = new RegExp(`(?<!\\p{L})(?:${WORDS})(?!\\p{L})`, "iu");
const PARTIAL = /sub|sous|zwischen|小/i;
/** Everyday words, which mark a total only where it adds up. */
const EVERYTHING = /^(all|alle|overall|ergebnis|result|tous|todos|tutti):?$/i;
const MOST_NOTE_ROWS = 10;
const MOST_NAMED = 4;

interface Total {
  row: Row;
  /** How many rows of the body lie above it. */
  at: number;
  addsUp: boolean;
  coversAll: boolean;
  /** Nothing in it says that it is of a part. */
  isPlain: boolean;
}

/**
 * Takes out the rows that add up others, which would count everything twice. Arithmetic alone may be chance, and
 * gives a doubt. It is sure with a second sign: a word, a formula, no label, or a later total that skips the row.
 */
export function withoutTotals(
  rows: Row[],
  mark: DecimalMark,
  byFormula: ReadonlySet<Row> = new Set(),
): { body: Row[]; doubts: string[]; remarks: string[] } {
  const body: Row[] = [];
  const totals: Total[] = [];
  const confirmed = new Set<Row>();
  const above = new Above();

  for (const [at, row] of rows.entries()) {
    const numbers = row.map((cell) => {
      const amount = amountIn(cell);
      return amount?.[mark] ?? amount?.["."] ?? amount?.[","];
    });
    const signs = signsOf(row, numbers, body.at(-1) ?? [], at === rows.length - 1, byFormula.has(row));
    const runs = body.length > 0 ? above.runs(Object.values(signs).includes(true)) : [];
    const whole = runs.find(({ sums }) => allAddUp(numbers, sums));
    const run = whole ?? runs.find(({ sums }) => someAddUp(numbers, sums));
    const fit = { all: whole?.sums.count ?? 0, some: run?.sums.count ?? 0 };
    if (body.length > 0 && isTotal(signs, fit, totals.length > 0)) {
      if (whole?.skipsSuspects) for (const suspect of above.confirm()) confirmed.add(suspect);
      const isPlain = signs.isBare || signs.isAll || (signs.isLabel && !PARTIAL.test(lineOf(row)));
      totals.push({
        row,
        at: body.length,
        addsUp: !!run || !numbers.some(Boolean),
        coversAll: !!run?.isAll,
        isPlain,
      });
      above.endSection();
      continue;
    }
    const isSuspect = body.length > 0 && (mayBeTotal(signs, fit) || (signs.hasWord && above.endsIn(numbers)));
    above.add(numbers, isSuspect ? row : undefined);
    body.push(row);
  }

  const grand = totals.findLast(({ addsUp }) => addsUp);
  const under = grand?.coversAll ? body.slice(grand.at) : [];
  const notes =
    grand?.isPlain && under.length <= MOST_NOTE_ROWS ? body.splice(body.length - under.length) : [];
  const suspects = above.suspects.filter((row) => !notes.includes(row));
  const left = [...confirmed, ...totals.map(({ row }) => row)];
  const wrong = totals.find(({ addsUp }) => !addsUp);
  const doubts = [
    left.length > 0 &&
      `Left out: ${plural(left.length, "row")} of totals, ${left.length > 1 ? "the last being " : ""}${shown(left.at(-1))}`,
    wrong && `"${shown(wrong.row)}" is not the sum of the rows above it.`,
    notes.length > 0 && `Left out as notes: ${plural(notes.length, "row")} under the total: ${listed(notes)}`,
    under.length > notes.length &&
      `Still in the table: ${plural(under.length, "row")} under "${shown(grand?.row)}", which adds up all above it.`,
    suspects.length > 0 &&
      `Still in the table, though ${suspects.length > 1 ? `each of ${plural(suspects.length, "row")}` : "it"} may be a total of rows above it: ${listed(suspects)}`,
  ];
  return {
    body: confirmed.size > 0 ? body.filter((row) => !confirmed.has(row)) : body,
    doubts: doubts.filter((doubt) => typeof doubt === "string"),
    remarks: [...notes, ...(left.length > 1 && left.length <= MOST_NAMED ? left : [])].map(lineOf),
  };
}

type Signs = ReturnType<typeof signsOf>;
/** How many rows it is the sum of, in all of its numbers and in some. */
type Fit = { all: number; some: number };

function signsOf(row: Row, numbers: Numbers, previous: Row, isLast: boolean, isFormula: boolean) {
  const texts = row.filter((cell, x): cell is string => typeof cell === "string" && numbers[x] === undefined);
  const isSparse = filledIn(row).length < filledIn(previous).length;
  const isLabel = texts.some((text) => LABEL.test(text));
  return {
    isLast,
    isFormula,
    // The id 3 is the sum of the ids 1 and 2.
    countsOn: numbers.some((number, x) => number === 3 && amountIn(previous[x] ?? null)?.["."] === 2),
    isSparse,
    isLabel,
    isOnlyLabel: isLabel && texts.length === 1,
    hasWord: texts.some((text) => HAS_LABEL.test(text)),
    isAll: texts.some((text) => EVERYTHING.test(text)),
    isBare:
      isSparse &&
      texts.length === 0 &&
      (isLast || previous.some((cell) => typeof cell === "string" && !amountIn(cell))),
    // "Nord Ergebnis" under "Nord", in any language.
    namesGroup:
      isSparse && previous.some((cell, x) => cell !== null && String(row[x]).startsWith(`${cell} `)),
  };
}

/** A firm named Total stays. */
function isTotal(signs: Signs, { all, some }: Fit, followsTotal: boolean): boolean {
  const { isLast, isSparse, hasWord } = signs;
  if (signs.isFormula && (all > 0 || isSparse || isLast || hasWord)) return true;
  if (signs.isLabel) return all > 0 || ((isSparse || isLast) && (some > 0 || signs.isOnlyLabel));
  if (hasWord) return all > 1 || (some > 0 && isSparse);
  return (signs.isBare || signs.isAll || signs.namesGroup) && all > (followsTotal ? 0 : 1);
}

function mayBeTotal(signs: Signs, { all, some }: Fit): boolean {
  if (all > (signs.countsOn ? 2 : 1) || signs.isFormula || signs.isLabel) return true;
  if (signs.isBare || signs.isAll || signs.namesGroup) return some > 0;
  return signs.isLast && (signs.hasWord || some > 2);
}

const shown = (row: Row = []): string => clip(lineOf(row), 120);
const listed = (rows: Row[]): string =>
  rows
    .slice(0, MOST_NAMED)
    .map((row) => clip(lineOf(row), 50))
    .join("; ") + (rows.length > MOST_NAMED ? "; …" : "");
