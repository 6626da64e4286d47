import { DAY_MS } from "../../util/time.js";

/** What a spreadsheet's number format makes of a number. A number is how many digits it pads an id to. */
export type NumberFormat = "plain" | "date" | "time" | number;

/** Those that Excel knows by their ids alone. */
const BUILT_IN_TIMES = [18, 19, 20, 21, 32, 33, 45, 46, 47];
const BUILT_IN_DATES = [
  [14, 22],
  [27, 36],
  [50, 58],
  [71, 81],
] as const;
const LITERALS = /"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am\/pm/gi;
const DAYS_BEFORE_1970 = { 1900: 25_569, 1904: 24_107 };
const LAST_SERIAL = 2_957_003;

export function numberFormatOf(id: number, code: string | undefined): NumberFormat {
  if (code === undefined) {
    if (BUILT_IN_TIMES.includes(id)) return "time";
    return BUILT_IN_DATES.some(([first, last]) => id >= first && id <= last) ? "date" : "plain";
  }
  const [signs = ""] = code.replace(LITERALS, "").split(";");
  if (/^00+$/.test(signs)) return signs.length;
  if (/[dy]/i.test(signs)) return "date";
  if (/[hs]/i.test(signs)) return "time";
  return /m/i.test(signs) ? "date" : "plain";
}

export function formatNumber(value: number, format: NumberFormat, epoch: 1900 | 1904): string | number {
  if (format === "plain" || value < 0) return value;
  if (typeof format === "number") return Number.isInteger(value) ? `${value}`.padStart(format, "0") : value;
  if (value > LAST_SERIAL) return value;
  if (format === "date") return dateOfSerial(value, epoch);
  const seconds = Math.round(value * 86_400);
  return [seconds / 3600, (seconds / 60) % 60, seconds % 60]
    .map((part) => `${Math.floor(part)}`.padStart(2, "0"))
    .join(":");
}

/** As `2026-03-04`, with the time if it has one. */
export function dateOfSerial(serial: number, epoch: 1900 | 1904 = 1900): string {
  // Excel counts a 29 February 1900, which there never was.
  const days = serial - DAYS_BEFORE_1970[epoch] + Number(epoch === 1900 && serial < 60);
  const date = new Date(Math.round((days * DAY_MS) / 1000) * 1000);
  return date.toISOString().slice(0, 19).replace("T00:00:00", "").replace("T", " ");
}
