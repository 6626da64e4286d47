export type DecimalMark = "." | ",";

/** A number as someone wrote it, with its value under each decimal mark that fits it. */
export interface Amount extends Partial<Record<DecimalMark, number>> {
  /** A currency, or `%`. */
  unit?: string;
}

const CODES = Intl.supportedValuesOf("currency").join("|");
const UNIT = new RegExp(
  String.raw`[A-Z]{0,2}\p{Sc}|%|(?<!\p{L})(?:${CODES}|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|lei|руб\.?|円|元|원)(?!\p{L})`,
  "u",
);
const PLAIN = /^-?(0|[1-9]\d*)$/;
const SIGNED = /^(?:\((.+)\)|-(.+)|(.+)-|\+?(.+))$/;
const LONGEST = 40;
/** Signs that beside this code mean the same money. */
const CODE_OF: Record<string, string> = {
  "Fr.": "CHF",
  "€": "EUR",
  "£": "GBP",
  US$: "USD",
  zł: "PLN",
  Kč: "CZK",
  Ft: "HUF",
  円: "JPY",
  "₹": "INR",
};

/** Thousands come in threes, or as in India. */
function pattern(mark: string, thousands: string): RegExp {
  const grouped = String.raw`[1-9]\d{0,2}(?:[${thousands}]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}(?!,)`;
  return new RegExp(String.raw`^(?=.?\d)(${grouped}|\d*)(?:[${mark}](\d*))?(?:e([+-]?\d+))?$`, "i");
}
const PATTERNS = [
  [".", pattern(".", ", '’")],
  [",", pattern(",", ". '’")],
] as const;

export function amountOf(written: string): Amount | undefined {
  if (written.length > LONGEST) return undefined;
  if (PLAIN.test(written)) return { ".": Number(written), ",": Number(written) };
  const text = written.normalize("NFKC").replace(/[−–]/g, "-");
  const [unit] = UNIT.exec(text) ?? [];
  // "12,-" is a whole price, and not a debt.
  const bare = text
    .replace(UNIT, "")
    .trim()
    .replace(/(?<=\d[.,])-+$/, "00");
  // An accountant's zero.
  if (unit && unit !== "%" && bare === "-") return { unit, ".": 0, ",": 0 };
  const [, bracketed, led, trailed, positive] = SIGNED.exec(bare) ?? [];
  const digits = (bracketed ?? led ?? trailed ?? positive ?? "").trim();
  // A sign inside a number, or a hyphen between a code and mere digits, makes it a name such as "TOP-10".
  if (
    unit &&
    (/\d/.test(text.split(unit)[0] ?? "")
      ? /\d/.test(text.split(unit)[1] ?? "")
      : /^[A-Z]{3}-(?!.*[.,](\d\d|-+)$)/.test(text))
  )
    return undefined;
  const amount: Amount = { unit };
  for (const [mark, shape] of PATTERNS) {
    const [, whole, fraction = "", exponent = 0] = shape.exec(digits) ?? [];
    if (whole === undefined) continue;
    const size = Number(
      `0${whole.replace(/\D/g, "")}.${fraction}e${Number(exponent) - (unit === "%" ? 2 : 0)}`,
    );
    if (Number.isFinite(size)) amount[mark] = positive === undefined ? -size : size;
  }
  return (amount["."] ?? amount[","]) === undefined ? undefined : amount;
}

export function distinctUnits(units: string[]): string[] {
  const all = new Set(units);
  return [...all].filter((unit) => !all.has(CODE_OF[unit] ?? ""));
}

/** The decimal mark that most of these can only be read with. */
export function markOf(amounts: (Amount | undefined)[]): DecimalMark | undefined {
  let lead = 0;
  for (const amount of amounts)
    lead += Number(amount?.["."] !== undefined) - Number(amount?.[","] !== undefined);
  if (lead === 0) return undefined;
  return lead > 0 ? "." : ",";
}

export function decimalsOf(value: number): number {
  if (Number.isInteger(value)) return 0;
  const [digits = "", exponent = 0] = String(value).split("e");
  return (digits.split(".")[1]?.length ?? 0) - Number(exponent);
}
