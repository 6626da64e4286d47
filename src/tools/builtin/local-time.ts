import { Cron } from "croner";
import { RefusedError } from "../../ports/errors.js";
import { meaningsOf, readTimeZone } from "../../util/time.js";

const LOCAL_TIME =
  /^(\d{4}-\d\d-\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;

/** The canonical name of a zone that a person or a model has given. */
export function checkTimeZone(timeZone: string): string {
  const meanings = meaningsOf(timeZone);
  if (meanings) {
    throw new RefusedError(`"${timeZone}" can mean several time zones. Say which: ${meanings.join(" or ")}.`);
  }
  if (/^Etc\/GMT[+-]0?[1-9]/i.test(timeZone)) {
    throw new RefusedError(
      `"${timeZone}" has the opposite sign to an offset from UTC, and no daylight saving. Use a name such as Europe/Berlin.`,
    );
  }
  const name = readTimeZone(timeZone);
  if (!name) throw new RefusedError(`"${timeZone}" is not a time zone. Use a name such as Europe/Berlin.`);
  return name;
}

/** Reads a date and time as it stands on the wall in that zone, unless it names an offset itself. */
export function readLocalTime(text: string, timeZone: string): number {
  const [, date, hour = "00", minute = "00", second = "00", offset] = LOCAL_TIME.exec(text.trim()) ?? [];
  // Date takes 30 February for 2 March.
  if (!date || new Date(date).toJSON()?.slice(0, 10) !== date) {
    throw new RefusedError(`"${text}" is not a date and time. Write it like 2030-03-01T09:00.`);
  }
  const wallTime = `${date}T${hour}:${minute}:${second}`;
  return offset
    ? Date.parse(wallTime + offset)
    : Number(new Cron(wallTime, { timezone: timeZone }).getOnce());
}
