import type { ChartConfiguration, Plugin, Scale } from "chart.js";
import type { Plot, Series } from "./plot.js";

export const WIDTH = 900;
export const FONT_SIZE = 14;
export const INK = "#24292f";
const HEIGHT = 520;
/** About what is left of the width beside the axis of values. */
const PLOT_WIDTH = 760;
const MOST_MARKED = 40;
const COLOURS = "#4269d0 #efb118 #ff725c #3ca951 #a463f2 #6cc5b0 #9c6b4e #ff8ab7 #97bbf5 #9498a0".split(" ");

export interface Ruler {
  widthOf(text: string): number;
  wrap(text: string, width: number, mostLines: number): string[];
}

export interface Layout {
  height: number;
  config: ChartConfiguration;
  isThinned?: boolean;
}

const format = (value: number): string =>
  value.toLocaleString(
    "en-US",
    Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 },
  );

export function layoutOf(plot: Plot, ruler: Ruler): Layout {
  if (plot.type === "pie") return pie(plot, ruler);
  return plot.type === "bar" ? bars(plot, ruler) : lines(plot, ruler);
}

function pie({ labels, series, valueAxis }: Plot, ruler: Ruler): Layout {
  const data = series.flatMap(({ values }) => values.map(Number));
  const total = data.reduce((sum, value) => sum + value, 0);
  const share = (value: number): string =>
    (value / total).toLocaleString("en-US", { style: "percent", maximumFractionDigits: 1 });
  // The mark keeps the numbers on the right of a label that is written from right to left.
  const legend = data.map(
    (value, index) => `${ruler.wrap(labels[index] ?? "", 280, 1)}\u200e: ${format(value)} (${share(value)})`,
  );
  const config: ChartConfiguration<"pie"> = {
    type: "pie",
    data: { labels: legend, datasets: [{ data, backgroundColor: COLOURS, borderWidth: 1 }] },
    options: {
      plugins: {
        legend: { position: "right", maxWidth: 540, labels: { boxWidth: FONT_SIZE, padding: 14 } },
        subtitle: { display: true, text: ruler.wrap(valueAxis, PLOT_WIDTH, 1), padding: { bottom: 10 } },
      },
    },
  };
  return { height: HEIGHT, config: config as ChartConfiguration };
}

/** Bars lie on their side when their names do not fit under them. */
function bars(plot: Plot, ruler: Ruler): Layout {
  const { labels, series, positions } = plot;
  const room = PLOT_WIDTH / labels.length - 12;
  const isSideways = !positions && labels.some((label) => ruler.widthOf(label) > room);
  const names = labels.map((label) => ruler.wrap(label, isSideways ? 300 : PLOT_WIDTH, 2));
  const rowHeight = Math.max(series.length * 12 + 10, ...names.map(({ length }) => length * 18 + 6));
  const across = {
    title: axisTitle(plot.labelAxis, ruler),
    grid: { display: false },
    ticks: { autoSkip: !isSideways, maxRotation: 0, autoSkipPadding: 12 },
  };
  const along = { ...valueScale(plot, ruler), beginAtZero: true };
  const isMarked = isSideways ? series.length === 1 : labels.length * series.length <= MOST_MARKED;
  return {
    height: isSideways ? Math.max(400, labels.length * rowHeight + 180) : HEIGHT,
    config: {
      type: "bar",
      data: {
        labels: names,
        datasets: series.map(({ name, values }, index) => ({
          label: ruler.wrap(name, 380, 1).join(),
          data: values,
          backgroundColor: COLOURS[index],
          maxBarThickness: 90,
        })),
      },
      options: {
        indexAxis: isSideways ? "y" : "x",
        scales: isSideways
          ? { y: { ...across, afterFit: widenFor(names, ruler) }, x: { ...along, grace: "15%" } }
          : { x: across, y: { ...along, grace: "8%" } },
        plugins: { legend: legendOf(plot) },
      },
      plugins: isMarked ? [valuesOnBars(plot, ruler, isSideways)] : [],
    },
  };
}

/** Chart.js would give the axis too little of the width for long names, and cut them. */
const widenFor = (names: string[][], ruler: Ruler) => (scale: Scale) => {
  scale.width = Math.max(scale.width, ...names.flat().map((line) => ruler.widthOf(line) + 44));
};

function valuesOnBars({ labels, series }: Plot, ruler: Ruler, isSideways: boolean): Plugin {
  const values = series.flatMap((each) => each.values);
  const room = isSideways ? 90 : (PLOT_WIDTH / labels.length / series.length) * 0.8;
  return {
    id: "values",
    afterDatasetsDraw(chart) {
      if (values.some((value) => ruler.widthOf(format(value ?? 0)) > room)) return;
      const { ctx } = chart;
      const ends = series.flatMap((_, index) => chart.getDatasetMeta(index).data);
      ctx.font = `${FONT_SIZE - 1}px ${chart.options.font?.family}`;
      ctx.fillStyle = INK;
      ctx.textBaseline = "middle";
      for (const [index, { x, y }] of ends.entries()) {
        const value = values[index] ?? null;
        if (value === null) continue;
        const sign = value < 0 ? -1 : 1;
        if (isSideways) ctx.textAlign = value < 0 ? "right" : "left";
        else ctx.textAlign = "center";
        ctx.fillText(format(value), isSideways ? x + 5 * sign : x, isSideways ? y : y - 10 * sign);
      }
    },
  };
}

/** Dates and numbers lie where they belong, so that a missing month is not hidden. Areas overlap, and are not stacked. */
function lines(plot: Plot, ruler: Ruler): Layout {
  const { labels, series, type } = plot;
  // Together the fills are as pale as one, so each line stands out against them.
  const tint = Math.ceil(0x40 / series.length)
    .toString(16)
    .padStart(2, "0");
  const positions = plot.positions ?? labels.map((_, index) => index);
  const [min = 0, max = 0] = [positions[0], positions.at(-1)];
  const width = Math.max(80, PLOT_WIDTH / labels.length - 30);
  const nameAt = (value: unknown): string[] => {
    const label = labels[positions.indexOf(Number(value))] ?? "";
    return plot.positions ? [label] : ruler.wrap(label, width, 4);
  };
  const widest = labels.reduce((most, label) => Math.max(most, ruler.widthOf(label)), 0);
  const gap =
    ((plot.positions ? widest * 1.15 : Math.min(widest, width)) + 14) * ((max - min) / (PLOT_WIDTH - 40));
  const ticks: { value: number }[] = [];
  for (const value of positions) if (value - (ticks.at(-1)?.value ?? -Infinity) >= gap) ticks.push({ value });
  const isAlone = (values: (number | null)[], index: number): boolean =>
    (values[index - 1] ?? values[index + 1] ?? null) === null;
  return {
    height: HEIGHT,
    isThinned: !plot.positions && ticks.length < labels.length,
    config: {
      type: "line",
      data: {
        datasets: series.map(({ name, values }, index) => ({
          label: ruler.wrap(name, 380, 1).join(),
          data: values.map((y, at) => ({ x: positions[at] ?? 0, y })),
          borderColor: COLOURS[index],
          backgroundColor: type === "area" ? `${COLOURS[index]}${tint}` : COLOURS[index],
          pointBackgroundColor: COLOURS[index],
          fill: type === "area" && "origin",
          borderWidth: 2,
          pointRadius: values.map((_, at) => (labels.length <= MOST_MARKED || isAlone(values, at) ? 3 : 0)),
        })),
      },
      options: {
        scales: {
          x: {
            type: "linear",
            min: min === max ? min - 1 : min,
            max: min === max ? max + 1 : max,
            title: axisTitle(plot.labelAxis, ruler),
            afterBuildTicks: (scale) => {
              scale.ticks = ticks.map((tick) => ({ ...tick }));
            },
            ticks: { autoSkip: false, maxRotation: 0, callback: nameAt },
          },
          y: { ...valueScale(plot, ruler), beginAtZero: type === "area" },
        },
        plugins: { legend: legendOf(plot) },
      },
    },
  };
}

const axisTitle = (text: string, ruler: Ruler) => ({ display: text !== "", text: ruler.wrap(text, 300, 1) });

const valueScale = ({ valueAxis, series }: Plot, ruler: Ruler) => ({
  title: axisTitle(valueAxis, ruler),
  grid: { color: ({ tick }: { tick?: { value: number } }) => (tick?.value === 0 ? "#6e7781" : "#e4e7eb") },
  // In Chart.js's own scientific notation, neighbouring ticks can read the same.
  ticks: {
    maxRotation: 0,
    autoSkipPadding: 12,
    format: { notation: notationOf(series), maximumSignificantDigits: 12 },
  },
});

const notationOf = (series: Series[]): "compact" | "standard" =>
  series.some(({ values }) => values.some((value) => Math.abs(value ?? 0) >= 1e7)) ? "compact" : "standard";

const legendOf = ({ series, valueAxis }: Plot) => ({
  display: series.some(({ name }) => name !== valueAxis),
  labels: { boxWidth: FONT_SIZE },
});
