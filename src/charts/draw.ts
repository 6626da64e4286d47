import { createCanvas } from "@napi-rs/canvas";
import { Chart, type ChartItem, registerables } from "chart.js";
import { loadFonts } from "./fonts.js";
import { FONT_SIZE, INK, layoutOf, type Ruler, WIDTH } from "./layout.js";
import type { Plot } from "./plot.js";
import { MOST_CHARACTERS, wrap } from "./wrap.js";

export interface Picture {
  png: Uint8Array;
  /** Characters that no font has. Each is drawn as a box. */
  missing: string[];
  /** Some text ends in an ellipsis. */
  isShortened: boolean;
  /** The axis has room for only some of the names. */
  isThinned: boolean;
}

const TITLE_SIZE = 20;
const PADDING = 20;
/** Left to themselves, some of the fonts are hair thin. */
const REGULAR = "'wght' 400";

/** It blocks, and sets Chart.js's defaults, so it has a process of its own: see `drawApart`. */
export function draw(plot: Plot): Picture {
  const { title, labelAxis, valueAxis, labels, series } = plot;
  const texts = [title, labelAxis, valueAxis, ...labels, ...series.map(({ name }) => name)];
  const { family, missing } = loadFonts(`0…${texts.map((text) => text.slice(0, MOST_CHARACTERS)).join(" ")}`);
  const measurer = createCanvas(1, 1).getContext("2d");
  measurer.font = `${FONT_SIZE}px ${family}`;
  measurer.fontVariationSettings = REGULAR;
  let isShortened = false;
  const ruler: Ruler = {
    widthOf: (text) => measurer.measureText(text.slice(0, MOST_CHARACTERS)).width,
    wrap(text, width, mostLines) {
      const { lines, isCut } = wrap(text, mostLines, (line) => ruler.widthOf(line) <= width);
      isShortened ||= isCut;
      return lines;
    },
  };

  Chart.register(...registerables, {
    id: "paper",
    beforeDraw({ ctx, width, height }) {
      ctx.fontVariationSettings = REGULAR;
      ctx.fillStyle = "white";
      ctx.fillRect(0, 0, width, height);
    },
  });
  Chart.defaults.color = INK;
  Object.assign(Chart.defaults.font, { family, size: FONT_SIZE });
  const { height, config, isThinned = false } = layoutOf(plot, ruler);
  const canvas = createCanvas(WIDTH, height);
  new Chart(canvas as unknown as ChartItem, {
    ...config,
    options: {
      ...config.options,
      responsive: false,
      animation: false,
      devicePixelRatio: 1.5,
      locale: "en-US",
      layout: { padding: { top: PADDING, bottom: PADDING, left: PADDING, right: 2 * PADDING } },
      plugins: {
        ...config.options?.plugins,
        title: {
          display: true,
          text: ruler.wrap(title, (WIDTH - 5 * PADDING) * (FONT_SIZE / TITLE_SIZE), 3),
          font: { size: TITLE_SIZE, weight: "normal" },
          padding: { bottom: 14 },
        },
      },
    },
  });
  return { png: canvas.encodeSync("png"), missing, isShortened, isThinned };
}
