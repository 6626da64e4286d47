import { type Child, el } from "../dom.js";
import { capitalized } from "../format.js";
import { chatLink } from "../routes.js";
import type { Place } from "./wire.js";

export const muted = (...content: Child[]): HTMLElement => el("p", { class: "muted" }, content);

export const placeName = ({ platform, label, web }: Place): string =>
  web
    ? ["web", web.channel && `#${web.channel}`, web.conversation].filter(Boolean).join(" / ")
    : `${platform} / ${label}`;

/** To the conversation itself, if it can be opened. */
export function threadLink(place: Place, text?: string, className?: string): HTMLElement | undefined {
  if (place.web) return el("a", { class: className, href: chatLink(place.web) }, text ?? "Open the chat");
  if (!place.url || !/^https?:/.test(place.url)) return undefined;
  const attributes = { class: className, href: place.url, target: "_blank", rel: "noreferrer" };
  return el("a", attributes, text ?? `Open in ${capitalized(place.platform)}`);
}

/** Errand's own words, in which backticks mark the names of settings. */
export const prose = (text: string): Child =>
  text.split("`").map((part, index) => (index % 2 === 1 ? el("code", {}, part) : part));

const DATE = new Intl.DateTimeFormat([], { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat([], {
  hour: "numeric",
  minute: "2-digit",
  second: "2-digit",
  timeZoneName: "short",
});

/** With its year and its zone. It may break between the date and the time. */
export const fullTime = (iso: string): HTMLElement =>
  el(
    "time",
    { class: "full", datetime: iso, title: iso },
    el("span", {}, DATE.format(new Date(iso))),
    " ",
    el("span", {}, CLOCK.format(new Date(iso))),
  );

export const argumentList = (args: Record<string, unknown>): HTMLElement =>
  el(
    "dl",
    { class: "arguments" },
    Object.entries(args).map(([name, value]) => [
      el("dt", {}, name),
      el("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
    ]),
  );
