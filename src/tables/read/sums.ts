import type { Row } from "./layout.js";

export type Numbers = (number | undefined)[];

/** The sums by column of some rows. */
interface Sums {
  count: number;
  values: number[];
}

const TOLERANCE = 0.005;
/** How far back a total is looked for: in earlier totals, and in rows. */
const REACH = 50;

const noSums = (): Sums => ({ count: 0, values: [] });

function addTo(sums: Sums, numbers: Numbers): void {
  sums.count++;
  for (let x = 0; x < numbers.length; x++) sums.values[x] = (sums.values[x] ?? 0) + (numbers[x] ?? 0);
}

const less = (sums: Sums, part: Sums): Sums => ({
  count: sums.count - part.count,
  values: sums.values.map((value, x) => value - (part.values[x] ?? 0)),
});

const agrees = (number: number, sum = 0): boolean => Math.abs(number - sum) < TOLERANCE;

/** One match may be chance, as with the ids 1, 2 and 3, but a total may also hold an average. */
export const someAddUp = (numbers: Numbers, { values }: Sums): boolean =>
  numbers.some((number, x) => number && agrees(number, values[x]));

export const allAddUp = (numbers: Numbers, { values }: Sums): boolean =>
  numbers.some(Boolean) && numbers.every((number, x) => !number || agrees(number, values[x]));

/** The runs of rows that the next row could be the total of. */
export class Above {
  suspects: Row[] = [];
  #all = noSums();
  #suspected = noSums();
  #section = noSums();
  #sinceSuspect = noSums();
  /** `#all` at each of the latest totals, since totals nest. */
  #marks: Sums[] = [];
  readonly #latest: Numbers[] = [];

  runs(isThorough: boolean): { sums: Sums; isAll?: boolean; skipsSuspects?: boolean }[] {
    return [
      { sums: this.#all, isAll: true },
      { sums: this.#section },
      { sums: this.#sinceSuspect },
      ...(this.suspects.length > 0
        ? [{ sums: less(this.#all, this.#suspected), isAll: true, skipsSuspects: true }]
        : []),
      ...(isThorough ? this.#marks.map((mark) => ({ sums: less(this.#all, mark) })) : []),
    ];
  }

  /** Whether these are the sums of the last few rows, wherever those begin. */
  endsIn(numbers: Numbers): boolean {
    const sums = noSums();
    return this.#latest.toReversed().some((each) => {
      addTo(sums, each);
      return sums.count > 1 && allAddUp(numbers, sums);
    });
  }

  add(numbers: Numbers, suspect: Row | undefined): void {
    for (const sums of [this.#all, this.#section, suspect ? this.#suspected : this.#sinceSuspect])
      addTo(sums, numbers);
    if (this.#latest.push(numbers) > REACH) this.#latest.shift();
    if (!suspect) return;
    this.suspects.push(suspect);
    this.#sinceSuspect = noSums();
  }

  endSection(): void {
    this.#marks = [less(this.#all, noSums()), ...this.#marks.slice(0, REACH)];
    [this.#section, this.#sinceSuspect] = [noSums(), noSums()];
  }

  /** Takes the suspects out of the sums. */
  confirm(): Row[] {
    [this.#all, this.#suspected, this.#marks] = [less(this.#all, this.#suspected), noSums(), []];
    return this.suspects.splice(0);
  }
}
