import { estimateTokens } from "../agent/memory/tokens.js";
import { plural } from "../util/wording.js";
import { asNotes, doubtsOf } from "./doubts.js";
import { inSql } from "./names.js";
import type { Outline } from "./table.js";

const FEW_ROWS = 3;
/** A table this small is shown whole, which saves a query. */
const WHOLE_TOKENS = 600;

export function headingOf(name: string, { columns, rowCount }: Outline): string {
  const typed = columns.map(({ name, type, unit }) => `${inSql(name)} ${type}${unit ? ` in ${unit}` : ""}`);
  return `Table ${inSql(name)}, ${plural(rowCount, "row")}: ${typed.join(", ")}`;
}

/** What the model gets in place of the rows. They come last, and only as far as `tokens` reach. */
export function describeTable(name: string, outline: Outline, tokens: number): string {
  const { remarks, sample, rowCount } = outline;
  const head = [
    headingOf(name, outline),
    ...asNotes(doubtsOf(outline)),
    ...(remarks.length > 0 ? [`Written around it: ${JSON.stringify(remarks)}`] : []),
  ].join("\n");
  const room = Math.min(tokens - estimateTokens(head), WHOLE_TOKENS);
  const lines = sample.map((row) => JSON.stringify(row));
  const counts = [...(sample.length === rowCount ? [rowCount] : []), FEW_ROWS, 1];
  const count = counts.find(
    (each) => each <= rowCount && estimateTokens(lines.slice(0, each).join("\n")) <= room,
  );
  if (!count) return head;
  return [head, count === rowCount ? "Its rows:" : "Its first rows:", ...lines.slice(0, count)].join("\n");
}
