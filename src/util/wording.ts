import { oneLine } from "./text.js";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "./time.js";

// Small pieces of text for people, in Markdown.

/** An app cannot be mentioned, so it is named. */
export const mention = ({ id, name = id, app }: { id: string; name?: string; app?: boolean }): string =>
  app ? literal(name) : `<@${id}>`;

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(1, Math.round(ms / 1000));
  if (seconds < 120) return plural(seconds, "second");
  if (seconds < 7200) return plural(Math.round(seconds / 60), "minute");
  if (seconds < 172_800) return plural(Math.round(seconds / 3600), "hour");
  return plural(Math.round(seconds / 86_400), "day");
}

/** A length of time from the settings, in the largest unit that measures it exactly. */
export function period(ms: number): string {
  const units = [
    [ms > DAY_MS ? DAY_MS : 0, "day"],
    [60 * MINUTE_MS, "hour"],
    [MINUTE_MS, "minute"],
  ] as const;
  const [size, unit] = units.find(([each]) => ms % each === 0) ?? [SECOND_MS, "second"];
  return plural(ms / size, unit);
}

/** With no sign, since the prices name no currency. A small amount keeps two digits that are not zero. */
export function money(amount: number): string {
  const small = { maximumSignificantDigits: 2 };
  const plain = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return amount.toLocaleString("en-US", amount > 0 && amount < 0.1 ? small : plain);
}

export const day = (at: number): string => new Date(at).toISOString().slice(0, 10);

/** Someone's words inside a line of ours: they can neither format it nor mention anyone. */
export function literal(text: string): string {
  return oneLine(text)
    .replace(/[\\`*_~|[\]]|&(?=#?\w+;)/g, "\\$&")
    .replace(/<(?=[@#!:]|t:)/g, "<\u200b");
}

export const code = (text: string): string => `\`${oneLine(text).replaceAll("`", "'")}\``;

export function codeBlock(text: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `${fence}\n${text}\n${fence}`;
}

export const bullets = (lines: string[]): string => lines.map((line) => `- ${line}`).join("\n");

/** As in "26 Dec, 10:32 UTC". */
export function clockTime(at: number, timeZone: string): string {
  const time = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return new Date(at).toLocaleString("en-GB", { day: "numeric", month: "short", ...time, timeZone });
}
