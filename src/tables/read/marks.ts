import type { SheetMarks } from "../../knowledge/readers/sheet-marks.js";
import { plural } from "../../util/wording.js";
import type { Layout, Row } from "./layout.js";
import { distinctUnits } from "./numbers.js";

/** Adds what the values alone do not show. `rows` are the whole sheet's. */
export function withMarks(layout: Layout, rows: Row[], marks: SheetMarks): Layout {
  const { hiddenRows, hasOnlyZeros, currencies } = marks;
  if (hiddenRows.size + hasOnlyZeros.size + currencies.size === 0) return layout;
  const kept = new Set(layout.body);
  const places = rows.flatMap((row, y) => (kept.has(row) ? y : []));
  const nameOf = (x: number): string => String(layout.header[x] ?? `column_${x + 1}`);
  const doubts = [...layout.doubts];

  const hidden = places.filter((y) => hiddenRows.has(y)).length;
  if (hidden > 0) doubts.push(`It includes ${plural(hidden, "row")} that the sheet hides or filters out.`);
  for (const [x, isZero] of hasOnlyZeros) {
    if (isZero)
      doubts.push(
        `Every formula in ${nameOf(x)} was saved as 0, so they may never have been calculated. Work it out from other columns, or have the file saved in Excel.`,
      );
  }

  let { header, body } = layout;
  for (const [x, column] of currencies) {
    const units = distinctUnits(places.flatMap((y) => column[y] ?? []));
    if (units.length < 2) continue;
    const width = body.reduce((most, row) => Math.max(most, row.length), header.length);
    const widened = (row: Row, cell: string | null): Row => [
      ...Array.from({ length: width }, (_, at) => row[at] ?? null),
      cell,
    ];
    header = widened(header, `${nameOf(x)}_currency`);
    body = body.map((row, at) => widened(row, column[places[at] ?? -1] ?? null));
    doubts.push(
      `${nameOf(x)} mixes ${units.slice(0, 5).join(" and ")}, which must not be added up. ${nameOf(x)}_currency holds each row's.`,
    );
  }
  return { ...layout, header, body, doubts };
}
