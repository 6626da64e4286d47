import { clip } from "../../util/text.js";
import { plural } from "../../util/wording.js";
import { amountIn } from "./columns.js";
import { filledIn, lineOf, type Row } from "./layout.js";
import type { DecimalMark } from "./numbers.js";

const WORDS =
  "(?:grand |sub-? ?|sous-)?totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt|gesamtsumme|gesamtergebnis|zwischensumme|insgesamt|razem|итого|всего|合計|合计|総計|总计|小計|小计|합계";
const LABEL = new RegExp(`^(?:${WORDS}) ?:?$`, "iu");
const HAS_LABEL = new RegExp(`(?<!\\p{L})(?:${WORDS})(?!\\p{L})`, "iu");
const TOLERANCE = 0.005;

/** Takes out the rows that add up others, which would count everything twice. A firm named Total stays. */
export function withoutTotals(rows: Row[], mark: DecimalMark): { body: Row[]; doubts: string[] } {
  const numbersIn = (row: Row): (number | undefined)[] =>
    row.map((cell) => {
      const amount = amountIn(cell);
      return amount?.[mark] ?? amount?.["."] ?? amount?.[","];
    });
  const textsIn = (row: Row = []): number => filledIn(row).filter((cell) => !amountIn(cell)).length;
  const body: Row[] = [];
  const totals: Row[] = [];
  const doubts: string[] = [];
  /** Of the whole table, and since the last total. */
  const overall: number[] = [];
  let section: number[] = [];

  for (const [at, row] of rows.entries()) {
    const numbers = numbersIn(row);
    const isLast = at === rows.length - 1;
    const labels = row.filter((cell) => typeof cell === "string" && HAS_LABEL.test(cell));
    if (body.length > 0 && (isLast || labels.length > 0)) {
      const matches = [overall, section].map((sums) =>
        numbers.flatMap((number, x) => (number ? Math.abs(number - (sums[x] ?? 0)) < TOLERANCE : [])),
      );
      // One match may be chance, as with the ids 1, 2 and 3, but a total may also hold an average.
      const addsUp = matches.some((each) => each.includes(true));
      const allAddUp = matches.some((each) => each.length > 0 && each.every(Boolean));
      const isSparse = filledIn(row).length < filledIn(body.at(-1)).length;
      const isLabelled = labels.some((label) => LABEL.test(String(label)));
      const isTotal = isLabelled
        ? allAddUp || ((isSparse || isLast) && (addsUp || textsIn(row) === 1))
        : labels.length > 0
          ? (allAddUp && body.length > 1) || (addsUp && isSparse)
          : allAddUp && isSparse && body.length > 1 && textsIn(row) === 0;
      if (isTotal) {
        if (!addsUp && numbers.some(Boolean) && doubts.length === 0)
          doubts.push(`"${shown(row)}" is not the sum of the rows above it.`);
        totals.push(row);
        section = [];
        continue;
      }
      if (isLast && (labels.length > 0 || (addsUp && body.length > 2)))
        doubts.push(`The last row may be a total, and is still in the table: ${shown(row)}`);
    }
    body.push(row);
    for (const [x, number = 0] of numbers.entries()) {
      overall[x] = (overall[x] ?? 0) + number;
      section[x] = (section[x] ?? 0) + number;
    }
  }
  const last = totals.at(-1);
  if (last)
    doubts.unshift(
      `Left out: ${plural(totals.length, "row")} of totals, ${totals.length > 1 ? "the last being " : ""}${shown(last)}`,
    );
  return { body, doubts };
}

const shown = (row: Row): string => clip(lineOf(row), 120);
