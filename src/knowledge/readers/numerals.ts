const ROMAN = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});
const HAN_DIGITS = "零一二三四五六七八九";
const LARGEST_SPELLED = 3999;

/** A count in one of Word's number formats. Any that is not known here is written in digits. */
export function numeral(count: number, format = "decimal"): string {
  if (format === "none" || format === "bullet") return "";
  if (count < 1 || count > LARGEST_SPELLED) return String(count);
  if (format === "decimalZero") return String(count).padStart(2, "0");
  if (/^(chinese|japanese|taiwanese)Counting/.test(format) && count < 100) return han(count);
  const upper = format.endsWith("Roman")
    ? roman(count)
    : format.endsWith("Letter")
      ? letters(count)
      : `${count}`;
  return format.startsWith("lower") ? upper.toLowerCase() : upper;
}

function roman(count: number): string {
  const [sign, worth] = ROMAN.find(([, each]) => each <= count) ?? [];
  return sign && worth ? sign + roman(count - worth) : "";
}

/** After Z come AA and BB. */
function letters(count: number): string {
  return String.fromCharCode(65 + ((count - 1) % 26)).repeat(Math.ceil(count / 26));
}

function han(count: number): string {
  const [tens, ones] = [Math.floor(count / 10), count % 10];
  return (
    (tens > 1 ? HAN_DIGITS.charAt(tens) : "") + (tens ? "十" : "") + (ones ? HAN_DIGITS.charAt(ones) : "")
  );
}
