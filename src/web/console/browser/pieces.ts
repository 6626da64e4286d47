import { type Child, el } from "./dom.js";
import { words } from "./format.js";

export type Tone = "good" | "warn" | "bad" | "plain";

/** The states and outcomes of turns, calls, steps and servers. */
const TONES: Record<Exclude<Tone, "plain">, RegExp> = {
  good: /^(ok|done|completed|confirmed|ready)$/,
  warn: /^(waiting.*|unknown|may have run|connecting|rate_limited)$/,
  bad: /^(failed|invalid|denied|refused)$/,
};

export function toneOf(state: string): Tone {
  return (["good", "warn", "bad"] as const).find((tone) => TONES[tone].test(state)) ?? "plain";
}

export const badge = (state: string, tone = toneOf(state)): HTMLElement =>
  el("span", { class: `badge ${tone}` }, words(state));

export const brand = (): HTMLElement =>
  el("div", { class: "brand" }, el("img", { src: "icon.svg", alt: "", width: 28, height: 28 }), "Errand");

export const field = (label: string, control: HTMLElement): HTMLElement =>
  el("label", { class: "field" }, label, control);

export const heading = (title: string): HTMLElement => el("h1", { tabindex: -1 }, title);

/** Where an error is told. It takes no room while it is empty. */
export const problemLine = (): HTMLElement => el("p", { class: "problem", role: "alert" });

export const placeholder = (title: string, ...hint: Child[]): HTMLElement =>
  el("div", { class: "placeholder" }, el("h2", {}, title), el("p", {}, hint));

export const loading = (): HTMLElement => el("p", { class: "placeholder", role: "status" }, "Loading…");

const TIME_STYLES = {
  minute: { hour: "numeric", minute: "2-digit" },
  second: { hour: "numeric", minute: "2-digit", second: "2-digit" },
  date: { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" },
} satisfies Record<string, Intl.DateTimeFormatOptions>;

export function time(iso: string, style: keyof typeof TIME_STYLES = "date"): HTMLElement {
  const at = new Date(iso);
  return el("time", { datetime: iso, title: at.toLocaleString() }, at.toLocaleString([], TIME_STYLES[style]));
}
