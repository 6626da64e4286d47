/** A date as someone wrote it, in ISO form under each order of day and month that fits it. */
interface Day {
  dmy?: string;
  mdy?: string;
  hasShortYear?: boolean;
}

const TIME = /(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d:?\d\d)?$/i;
const YEAR_FIRST = /^(\d{4})(?:[-/]|[.年년] ?)(\d\d?)(?:[-/]|[.月월] ?)(\d\d?)[.日일]?$/;
const YEAR_LAST = /^(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)$/;
const DAY_THEN_NAME =
  /^(?<day>\d\d?)(?:st|nd|rd|th)?[-./ ]+(?:de )?(?<name>\p{L}+)[-.,/ ]+(?:de )?(?<year>\d{4}|\d\d)$/u;
const NAME_THEN_DAY = /^(?<name>\p{L}+)[-. ]+(?<day>\d\d?)(?:st|nd|rd|th)?[-, ]+(?<year>\d{4}|\d\d)$/u;
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
const LANGUAGES = ["en", "en-GB", "de", "fr", "es", "it", "pt", "nl"];
const LONGEST = 50;
/** As in Excel, a year of two digits lies from 1930 to 2029. */
const PIVOT = 30;

let months: Map<string, number> | undefined;

export function dayOf(written: string): Day | undefined {
  if (written.length > LONGEST || !/\d/.test(written)) return undefined;
  const text = written.replace(/\s/g, " ");
  const clock = TIME.exec(text);
  const time = clock ? timeOf(clock) : "";
  if (time === undefined) return undefined;
  const date = text.slice(0, clock?.index).replace(WEEKDAY, "");
  const iso = (year: string, month: string | number | undefined, day: string | undefined) =>
    isoOf(year, Number(month), Number(day))?.concat(time);
  const certain = (year: string, day: string | undefined): Day | undefined =>
    day ? { dmy: day, mdy: day, hasShortYear: year.length === 2 } : undefined;

  const [, year, month, day] = YEAR_FIRST.exec(date) ?? [];
  if (year) return certain(year, iso(year, month, day));
  const [, first, separator, second, last] = YEAR_LAST.exec(date) ?? [];
  // 1.2.10 is a version.
  if (separator === "." && date.length < 8) return undefined;
  if (last) {
    const [dmy, mdy] = [iso(last, second, first), iso(last, first, second)];
    return dmy || mdy ? { dmy, mdy, hasShortYear: last.length === 2 } : undefined;
  }
  const named = (DAY_THEN_NAME.exec(date) ?? NAME_THEN_DAY.exec(date))?.groups;
  return named?.year ? certain(named.year, iso(named.year, monthOf(named.name ?? ""), named.day)) : undefined;
}

function isoOf(written: string, month: number, day: number): string | undefined {
  const short = Number(written);
  const year = written.length === 4 ? short : short + (short < PIVOT ? 2000 : 1900);
  const date = new Date(Date.UTC(year, month - 1, day));
  const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists ? `${`${year}`.padStart(4, "0")}-${two(month)}-${two(day)}` : undefined;
}

/** In the form that SQLite's date functions take. */
function timeOf([, hour, minute, second = "00", fraction = "", half, zone = ""]: string[]):
  | string
  | undefined {
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  if (hours > 24 || Number(minute) > 59) return undefined;
  const offset = zone.replace(/utc|z/i, "Z").replace(/(\d\d)(\d\d)/, "$1:$2");
  return ` ${two(hours)}:${minute}:${second}${Number(fraction) ? fraction : ""}${offset}`;
}

function monthOf(name: string): number | undefined {
  months ??= new Map(
    LANGUAGES.flatMap((language) =>
      (["long", "short"] as const).flatMap((month) => {
        const format = new Intl.DateTimeFormat(language, { month, timeZone: "UTC" });
        const nameOf = (index: number) => format.format(Date.UTC(2000, index)).toLowerCase().replace(".", "");
        return Array.from({ length: 12 }, (_, index) => [nameOf(index), index + 1] as const);
      }),
    ),
  );
  return months.get(name.toLowerCase());
}

const two = (number: number): string => `${number}`.padStart(2, "0");
