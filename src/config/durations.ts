import type { Rate } from "../ports/settings.js";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../util/time.js";
import { scalar } from "./fields.js";

/** Node fires a timer of 2^31 ms (24.8 days) or more at once. */
export const LONGEST_TIMER_MS = 24 * DAY_MS;

const UNITS: [spelling: RegExp, ms: number][] = [
  [/^(ms|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, SECOND_MS],
  // A capital M could mean months.
  [/^m$/, MINUTE_MS],
  [/^(mins?|minutes?)$/i, MINUTE_MS],
  [/^(h|hrs?|hours?)$/i, 60 * MINUTE_MS],
  [/^(d|days?)$/i, DAY_MS],
  [/^(w|weeks?)$/i, 7 * DAY_MS],
  [/^(y|years?)$/i, 365 * DAY_MS],
];

const PART = /(\d+(?:\.\d+)?)\s*([a-z]+)\s*/giy;

export function readDuration(typed: string, longestMs: number): number | undefined {
  if (typed.replace(PART, "") !== "") return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ""] of typed.matchAll(PART)) {
    const unitMs = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (unitMs === undefined) return undefined;
    totalMs += Math.round(Number(amount) * unitMs);
  }
  return totalMs > 0 && totalMs <= longestMs ? totalMs : undefined;
}

function readRate(typed: string): Rate | undefined {
  const [, digits, window = ""] = /^(\d[\d_]*)(?:\s*\/\s*|\s+per\s+)(.+)$/i.exec(typed) ?? [];
  const count = Number(digits?.replaceAll("_", ""));
  const windowMs = readDuration(/^\d/.test(window) ? window : `1${window}`, 365 * DAY_MS);
  if (windowMs === undefined || windowMs % SECOND_MS !== 0) return undefined;
  return Number.isSafeInteger(count) && count > 0 ? { count, windowMs } : undefined;
}

export const duration = scalar(
  "a duration with its unit, such as 90s, 15m, 1h30m or 7 days, above 0 and at most 100 years",
  (typed) => readDuration(typed, 100 * 365 * DAY_MS),
);

/** A duration that is waited out by a timer in the process. */
export const timeout = scalar(
  "a duration with its unit, such as 90s, 15m or 1h30m, above 0 and at most 24 days",
  (typed) => readDuration(typed, LONGEST_TIMER_MS),
);

export const rate = scalar(
  "a rate such as 3/min, 100/hour or 5/10s: at least 1 call, in a window of whole seconds",
  readRate,
);
