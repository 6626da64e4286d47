import { el } from "../dom.js";
import { count } from "../format.js";
import { placeholder } from "../pieces.js";
import type { Route } from "../routes.js";
import { live, page } from "./page.js";
import type { Usage } from "./wire.js";

/** The channels after these share one more colour. */
const COLOURS = 5;
const TICKS = [1, 0.5, 0];

interface Series {
  name: string;
  colour: number;
  tokens: number[];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const compact = (value: number): string =>
  value.toLocaleString([], { notation: "compact", maximumFractionDigits: 1 });
const dayName = (day: string): string =>
  new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });

export function usageView({ signal }: Route): HTMLElement {
  const usage = live<Usage>(signal, () => "usage?days=14", renderUsage);
  return page("Token use", "By channel, for the last 14 days (UTC).", usage.element);
}

function renderUsage({ days, channels }: Usage): HTMLElement {
  if (channels.length === 0) return placeholder("No tokens used", "Each model call is counted here.");
  const all = channels.map(({ platform, label, tokens }, rank) => ({
    name: `${platform} / ${label}`,
    colour: Math.min(rank, COLOURS),
    tokens,
  }));
  const rest = all.slice(COLOURS);
  const others = {
    name: "Other channels",
    colour: COLOURS,
    tokens: days.map((_, day) => sum(rest.map(({ tokens }) => tokens[day] ?? 0))),
  };
  const total = count(sum(all.flatMap(({ tokens }) => tokens)), "token");
  return el(
    "div",
    { class: "panel stack" },
    el("h2", {}, total),
    chart(days, [...all.slice(0, COLOURS), others]),
    el("ul", { class: "legend", "aria-label": "Channels" }, all.map(legendRow)),
  );
}

function chart(days: string[], series: Series[]): HTMLElement {
  const totals = days.map((_, day) => sum(series.map(({ tokens }) => tokens[day] ?? 0)));
  const top = roundUp(Math.max(...totals, 2));
  const bars = days.map((date, day) => {
    const segments = series.map(({ name, colour, tokens }) => {
      const used = tokens[day] ?? 0;
      const segment = el("div", { class: `colour-${colour}`, title: `${name}: ${count(used, "token")}` });
      segment.style.height = `${(used / top) * 100}%`;
      return segment;
    });
    const label = `${dayName(date)}: ${count(totals[day] ?? 0, "token")}`;
    return el("div", { class: "bar", role: "img", "aria-label": label, "data-day": dayName(date) }, segments);
  });
  const ticks = TICKS.map((share) => el("span", {}, compact(top * share)));
  return el(
    "div",
    { class: "chart" },
    el("div", { class: "axis", "aria-hidden": "true" }, ticks),
    el("div", { class: "bars" }, bars),
  );
}

/** To one significant digit. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / unit) * unit;
}

const legendRow = ({ name, colour, tokens }: Series): HTMLElement =>
  el(
    "li",
    {},
    el("i", { class: `colour-${colour}` }),
    el("span", {}, name),
    el("b", {}, sum(tokens).toLocaleString()),
  );
