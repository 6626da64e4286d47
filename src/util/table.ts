import stringWidth from "string-width";

/** Text from people and models must not reach a terminal as escape sequences. */
export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Cf}]/gu, "\ufffd");

/** Lines for a terminal. Columns from `numbersFrom` on are aligned to the right. */
export function formatTable(given: string[][], { numbersFrom = Number.POSITIVE_INFINITY } = {}): string[] {
  const rows = given.map((row) => row.map(printable));
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? "")), 0),
  );
  const pad = (cell: string, column: number): string => {
    const space = " ".repeat((widths[column] ?? 0) - stringWidth(cell));
    return column < numbersFrom ? cell + space : space + cell;
  };
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
