import type { Column } from "../table.js";

/** What a double holds of a decimal number. */
const DIGITS = 15;
/** Noise lies at least this many places below the last real digit. */
const MARGIN = 3;

/**
 * Takes the noise of binary fractions off a result. Adding and subtracting cannot make more decimal places than the
 * columns have, so a result that is within its rounding error of such a number is that number.
 */
export function exactly(columns: Column[], divides: boolean): (value: number) => number {
  const error = columns.reduce((sum, { magnitude = 0 }) => sum + magnitude, 0) * Number.EPSILON * 4;
  const decimals = Math.max(0, ...columns.map((column) => column.decimals ?? 0));
  return (value) => {
    if (Number.isInteger(value)) return value;
    for (const places of decimals <= DIGITS ? [decimals, decimals * 2] : []) {
      const rounded = Number(value.toFixed(places)) || 0;
      // A tiny share is not nothing.
      if (rounded === 0 && divides) continue;
      if (Math.abs(value - rounded) <= Math.min(error, 10 ** -(places + MARGIN))) return rounded;
    }
    return Number(value.toPrecision(DIGITS));
  };
}
