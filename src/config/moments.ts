import { readDuration } from "./durations.js";

export const A_MOMENT = "a time ago, such as 24h, or a UTC date, such as 2026-03-01 or 2026-03-01T09:30";

export function readMoment(typed: string): number | undefined {
  const agoMs = readDuration(typed, Number.MAX_SAFE_INTEGER);
  if (agoMs !== undefined) return Math.max(0, Date.now() - agoMs);
  const [, date, time = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(typed) ?? [];
  const at = Date.parse(`${date}T${time}${zone}`);
  // Date.parse takes 30 February for 2 March.
  return !Number.isNaN(at) && new Date(`${date}`).toISOString().startsWith(`${date}`) ? at : undefined;
}
