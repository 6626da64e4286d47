import { RefusedError } from "../ports/errors.js";
import type { Cell, Rows } from "../ports/tables.js";
import { oneLine } from "../util/text.js";
import { plural } from "../util/wording.js";

export const CHART_TYPES = ["bar", "line", "area", "pie"] as const;
export type ChartType = (typeof CHART_TYPES)[number];

export interface Series {
  name: string;
  /** One for each label. Null is a gap, not a zero. */
  values: (number | null)[];
}

/** What to draw. */
export interface Plot {
  type: ChartType;
  title: string;
  labelAxis: string;
  /** Empty when the series are columns, which the legend names. */
  valueAxis: string;
  labels: string[];
  /** Where each label lies on its axis, if all are dates or all are numbers. */
  positions?: number[];
  series: Series[];
}

export const MOST_ROWS = 5000;
const MOST_SERIES = 10;
const MOST_SLICES = 10;
const MOST_NAMED_BARS = 60;
const MOST_BARS = 200;

const NUMBER = /^-?\d+(\.\d+)?$/;
const DATE = /^\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?)?$/;

/** `notes` say where the picture differs from the rows. Throws a `RefusedError` that says how to change the query. */
export function plotOf(result: Rows, type: ChartType, title: string): { plot: Plot; notes: string[] } {
  const { columns, rows, isCut } = result;
  if (isCut) refuse(`The query gives more than ${plural(MOST_ROWS, "row")}. Group them, such as by month.`);
  if (rows.length === 0) refuse("The query gives no rows, so there is nothing to draw.");
  if (columns.length < 2) refuse("Select a column of labels, then at least one column of numbers.");
  const data = isByRow(result) ? seriesByRow(result) : seriesByColumn(result);
  const values = data.series.flatMap((series) => series.values);
  const empty = values.filter((value) => value === null).length;
  if (empty === values.length) refuse("Every value is empty, so there is nothing to draw.");
  const notes = empty > 0 ? [`Left out, and not drawn as zero: ${plural(empty, "empty value")}.`] : [];
  const plot = { type, title: oneLine(title), labelAxis: oneLine(columns[0] ?? ""), ...data };
  if (type === "pie") return asPie(plot, notes);

  const positions = positionsOf(plot.labels, rows);
  if (type !== "bar") return { plot: positions ? inOrder(plot, positions) : plot, notes };
  if (values.length > MOST_BARS || (!positions && plot.labels.length > MOST_NAMED_BARS)) {
    refuse(
      `${plural(values.length, "bar")} cannot be read: the limit is ${MOST_BARS}, under at most ${MOST_NAMED_BARS} names. Group the rows, keep the largest with ORDER BY and LIMIT, or draw a line.`,
    );
  }
  return { plot: { ...plot, positions }, notes };
}

type Data = Pick<Plot, "labels" | "series" | "valueAxis">;

/** Label, series, value. A series may be named by a number, such as a year: then the labels repeat. */
function isByRow({ columns, rows }: Rows): boolean {
  if (columns.length !== 3) return false;
  const names = rows.map(([, name = null]) => name);
  if (!names.every(isNumeric)) return true;
  return repeats(rows.map(([label]) => label)) && repeats(names) && new Set(names).size <= MOST_SERIES;
}

function seriesByColumn({ columns, rows }: Rows): Data {
  const names = columns.slice(1).map(oneLine);
  checkSeries(names);
  const labels = rows.map(([label]) => labelOf(label));
  if (repeats(labels)) refuseRepeat();
  const series = names.map((name, index) => ({
    name,
    values: rows.map((row) => numberOf(row[index + 1], index + 2)),
  }));
  return { labels, series, valueAxis: names.length === 1 ? names.join() : "" };
}

function seriesByRow({ columns: [, , valueAxis = ""], rows }: Rows): Data {
  const labels = [...new Set(rows.map(([label]) => labelOf(label)))];
  const byName = new Map<string, Map<string, number | null>>();
  for (const row of rows) {
    const [label, name] = [labelOf(row[0]), labelOf(row[1])];
    const values = byName.get(name) ?? new Map<string, number | null>();
    if (values.has(label)) refuseRepeat();
    byName.set(name, values.set(label, numberOf(row[2], 3)));
  }
  checkSeries([...byName.keys()]);
  const series = [...byName].map(([name, values]) => ({
    name,
    values: labels.map((label) => values.get(label) ?? null),
  }));
  return { labels, series, valueAxis: oneLine(valueAxis) };
}

function checkSeries({ length }: string[]): void {
  if (length > MOST_SERIES)
    refuse(
      `${length} series cannot be told apart: the limit is ${MOST_SERIES}. Keep the largest, or group them.`,
    );
}

function asPie(plot: Plot, notes: string[]): { plot: Plot; notes: string[] } {
  const [series, second] = plot.series;
  if (!series || second) refuse("A pie shows one column of numbers. Select one, or draw bars.");
  const slices = plot.labels
    .flatMap((label, index) => {
      const value = series.values[index] ?? null;
      return value === null ? [] : [{ label, value }];
    })
    .sort((a, b) => b.value - a.value);
  if (slices.some(({ value }) => value < 0)) refuse("A pie cannot show a negative value. Draw bars.");
  if (slices[0]?.value === 0) refuse("Every value is zero, so a pie has no slices. Draw bars.");
  const rest = slices.length > MOST_SLICES ? slices.splice(MOST_SLICES - 1) : [];
  if (rest.length > 0)
    slices.push({ label: `${rest.length} others`, value: rest.reduce((sum, { value }) => sum + value, 0) });
  return {
    plot: {
      ...plot,
      labels: slices.map(({ label }) => label),
      series: [{ ...series, values: slices.map(({ value }) => value) }],
    },
    notes: rest.length > 0 ? [...notes, `The ${rest.length} smallest are grouped into one slice.`] : notes,
  };
}

function positionsOf(labels: string[], rows: Cell[][]): number[] | undefined {
  if (rows.every(([label]) => typeof label === "number")) return labels.map(Number);
  if (!labels.every((label) => DATE.test(label))) return undefined;
  const times = labels.map((label) => Date.parse(label.replace(/[T ](.*?)Z?$/, "T$1Z")));
  return times.every(Number.isFinite) ? times : undefined;
}

function inOrder(plot: Plot, positions: number[]): Plot {
  const sorted = positions
    .map((position, index) => ({ position, index }))
    .sort((a, b) => a.position - b.position);
  return {
    ...plot,
    positions: sorted.map(({ position }) => position),
    labels: sorted.map(({ index }) => plot.labels[index] ?? ""),
    series: plot.series.map(({ name, values }) => ({
      name,
      values: sorted.map(({ index }) => values[index] ?? null),
    })),
  };
}

const labelOf = (cell: Cell | undefined): string => oneLine(String(cell ?? "")) || "(empty)";

/** Text may be a number too: `printf` gives text, and so does a very large integer. */
const isNumeric = (cell: Cell): boolean => typeof cell !== "string" || cell === "" || NUMBER.test(cell);

function numberOf(cell: Cell | undefined, column: number): number | null {
  if (cell === undefined || cell === null || cell === "") return null;
  if (isNumeric(cell) && Number.isFinite(Number(cell))) return Number(cell);
  return refuse(
    `Column ${column} holds something that is not a number. Select labels and then numbers, or label, series, value.`,
  );
}

const repeats = (cells: unknown[]): boolean => new Set(cells).size < cells.length;

function refuseRepeat(): never {
  refuse("A label has more than one row in the same series. Use GROUP BY, so that each has one value.");
}

/** It quotes nothing from the rows: they may be outside text, and a refusal names no sources. */
function refuse(reason: string): never {
  throw new RefusedError(reason);
}
