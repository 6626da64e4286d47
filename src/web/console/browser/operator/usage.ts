import { query } from "../api.js";
import { el } from "../dom.js";
import { count } from "../format.js";
import { placeholder } from "../pieces.js";
import type { Route } from "../routes.js";
import { muted } from "./cells.js";
import { Filters } from "./filters.js";
import { live, page } from "./page.js";
import { table } from "./table.js";
import type { Usage, UsageRow } from "./wire.js";

const REFRESH_MS = 15_000;
const MOST_ROWS = 50;
/** With a unit, since an object puts keys that are numbers in their own order. */
const PERIODS = { "": "14 days", "1d": "Today", "7d": "7 days", "31d": "31 days" };
/** The rows after these share one more colour. */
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

const money = (amount: number): string => {
  const digits = amount > 0 && amount < 1 ? 4 : 2;
  return amount.toLocaleString([], { minimumFractionDigits: digits, maximumFractionDigits: digits });
};
const nameOf = ({ platform, label }: UsageRow): string => (platform ? `${platform} / ${label}` : label);

export function usageView(route: Route): HTMLElement {
  const filters = new Filters(route, {
    by: { label: "By", options: { "": "Person", channel: "Channel", model: "Model" } },
    days: { label: "Period", options: PERIODS },
    name: { label: "Name", type: "name" },
  });
  const usage = live<Usage>({
    signal: route.signal,
    path: () => `usage${query({ days: filters.get("days")?.replace(/d$/, "") })}`,
    everyMs: () => REFRESH_MS,
    render: (answer) => renderUsage(answer, filters.get("by"), filters.get("name")?.toLowerCase()),
  });
  const about = "By UTC day. Cost is in the currency of your models' prices.";
  return page("Usage", about, [], filters.form(usage.refresh), usage.element);
}

function renderUsage(usage: Usage, by: string | undefined, name: string | undefined): HTMLElement {
  const { days, channels, people, models } = usage;
  const all = by === "channel" ? channels : by === "model" ? models : people;
  const rows = all.filter(
    (row) => !name || row.id?.toLowerCase() === name || nameOf(row).toLowerCase().includes(name),
  );
  if (rows.length === 0) return placeholder("No tokens used", "Each model call is counted here.");

  const total = (figure: "total" | "cost" | "reservedTokens", of = rows): number =>
    sum(of.map((row) => row[figure]));
  const hasPrices = total("cost", channels) > 0;
  const series = rows
    .slice(0, COLOURS)
    .map((row, colour) => ({ name: nameOf(row), colour, tokens: row.tokens }));
  const others = {
    name: "Others",
    colour: COLOURS,
    tokens: days.map((_, day) => sum(rows.slice(COLOURS).map(({ tokens }) => tokens[day] ?? 0))),
  };
  const show = table<UsageRow>((row) => String(rows.indexOf(row)), {
    Name: (row) => [el("i", { class: `colour-${Math.min(rows.indexOf(row), COLOURS)}` }), nameOf(row)],
    Tokens: (row) => row.total.toLocaleString(),
    ...(hasPrices && { Cost: (row: UsageRow) => money(row.cost) }),
    Reserved: ({ reservedTokens, reservedCost }) =>
      reservedTokens > 0 &&
      `${reservedTokens.toLocaleString()}${reservedCost > 0 ? ` (${money(reservedCost)})` : ""}`,
  });
  const reserved = total("reservedTokens");
  const unowned = name ? 0 : total("total", channels) - total("total");
  return el(
    "div",
    { class: "stack figures" },
    el(
      "div",
      { class: "panel stack" },
      el("h2", {}, count(total("total"), "token"), hasPrices && `, costing ${money(total("cost"))}`),
      reserved > 0 &&
        muted(`${reserved.toLocaleString()} more are reserved, for calls under way or cut off by a crash.`),
      unowned > 0 &&
        muted(`${unowned.toLocaleString()} more, such as summaries, are counted only by channel.`),
      chart(days, [...series, others]),
    ),
    show(rows.slice(0, MOST_ROWS)),
    rows.length > MOST_ROWS &&
      muted(`The largest ${MOST_ROWS} of ${rows.length.toLocaleString()}. Find another by name.`),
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
