/** What a sheet says of its cells, besides their values. Rows and columns count from 0. */
export class SheetMarks {
  readonly hiddenRows = new Set<number>();
  /** Those with a formula that adds up cells above it. */
  readonly sumRows = new Set<number>();
  /** By column: whether all its other formulas were saved as 0, as some scripts write them. */
  readonly hasOnlyZeros = new Map<number, boolean>();
  /** By column and then by row: what the cell's format shows. */
  readonly currencies = new Map<number, string[]>();

  noteFormula(y: number, x: number, value: unknown, isSum: boolean): void {
    if (isSum) this.sumRows.add(y);
    else this.hasOnlyZeros.set(x, value === 0 && this.hasOnlyZeros.get(x) !== false);
  }

  noteCurrency(y: number, x: number, currency: string): void {
    const column = this.currencies.get(x) ?? [];
    column[y] = currency;
    this.currencies.set(x, column);
  }
}

/** In `[$€-407]0`, `0 "CHF"` or `$0`. A locale alone, as in `[$-409]`, is none. */
export function currencyOf(format = ""): string | undefined {
  const named = /\[\$([^\]-]+)/.exec(format)?.[1];
  const literal = /[A-Z]{0,2}\p{Sc}|(?<=" ?)(?:[A-Z]{3}|Fr\.|kr\.?|zł|Kč)(?= ?")/u;
  return named?.trim() ?? literal.exec(format.replace(/\[[^\]]*\]|_./g, ""))?.[0];
}
