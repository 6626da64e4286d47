import iconv from "iconv-lite";

const WESTERN = "windows-1252";
const CANDIDATES = [
  ...[1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257].map((page) => `windows-${page}`),
  ...["cp874", "cp932", "cp949", "gb18030", "big5", "euc-jp", "koi8-r", "iso-8859-2", "mac-roman", "cp850"],
];
const SAMPLE_BYTES = 8000;
/** With a few accents to go on, the detector's ranking is noise, and the commonest page is the best bet. */
const WESTERN_HEAD_START = 0.03;
/** Rare in Western words, but common in Turkish, Baltic and Central European ones that are misread so. */
const UNLIKE_WESTERN = /[ðþý]|[ìù][a-z]|è[aeiou]/i;
const MIN_CONFIDENCE = 0.025;
const MAX_GARBLED_SHARE = 0.1;

const UNASSIGNED = /[\uFFFD\u0080-\u009F\p{Co}\p{Surrogate}]/u;
const ACCENTED = "[\\u00C0-\\u024F]";
const OTHER_ALPHABET = "[\\p{sc=Cyrillic}\\p{sc=Greek}\\p{sc=Hebrew}\\p{sc=Arabic}\\p{sc=Thai}]";
/** What words look like in the wrong code page. */
const GARBLED = new RegExp(
  [
    UNASSIGNED.source,
    `\\p{sc=Latin}(?![\\p{ASCII}´°®™€×])[\\p{S}\\p{No}¿¡¶§†‡‰‚„]\\p{sc=Latin}`,
    `\\p{Ll}(?!\\p{ASCII})\\p{Lu}`,
    `[a-z]${OTHER_ALPHABET}|${OTHER_ALPHABET}[a-z]`,
    `^[^A-Za-z]*${ACCENTED}{3}[^A-Za-z]*$`,
    "[\\u00A1-\\u00FF]{4}",
    "[ÃÂ][\\u00A0-\\u00BF]|â€",
    "(?:(?!\\p{ASCII})[\\p{S}\\p{No}]){2}\\p{L}",
  ].join("|"),
  "u",
);

/** Undefined if the encoding is unknown, or the bytes do not fit it. */
export function decodeAs(bytes: Buffer, label: string | undefined): string | undefined {
  if (!label) return undefined;
  // Servers say Latin-1 by default, whatever the file holds, so that is left to the guess.
  if (/^(iso-?8859-1|latin-?1|(us-)?ascii)$/i.test(label) || !iconv.encodingExists(label)) return undefined;
  const text = iconv.decode(bytes, label);
  const unassigned = text.length - text.replace(new RegExp(UNASSIGNED, "gu"), "").length;
  return unassigned <= text.length / 200 ? text : undefined;
}

/** The text in the likeliest code page that gives well-formed words, if there is one. */
export async function guess(bytes: Buffer): Promise<string | undefined> {
  const { detectAll } = await import("jschardet");
  const sample = wordsBeyondAscii(bytes);
  const ranked = detectAll(sample, { detectEncodings: CANDIDATES, minimumThreshold: 0 });
  const western = ranked.find(({ encoding }) => encoding?.toLowerCase() === WESTERN)?.confidence ?? 0;
  const headStart = UNLIKE_WESTERN.test(iconv.decode(sample, WESTERN)) ? 0 : WESTERN_HEAD_START;
  const best = [...ranked, { encoding: WESTERN, confidence: western + headStart }]
    .filter(({ confidence }) => confidence >= MIN_CONFIDENCE)
    .sort((a, b) => b.confidence - a.confidence)
    .find(
      ({ encoding }) =>
        encoding && iconv.encodingExists(encoding) && isWellFormed(iconv.decode(sample, encoding)),
    );
  return best?.encoding ? iconv.decode(bytes, best.encoding) : undefined;
}

/** Markup, numbers and English would drown the few words that tell the code pages apart. */
function wordsBeyondAscii(bytes: Buffer): Buffer {
  const words = new Set<string>();
  let length = 0;
  // None of these separators can be part of a multi-byte character.
  for (const [word] of bytes.toString("latin1").matchAll(/[^\t\n\r ",./;<=>]+/g)) {
    // A lone letter is a word in too many alphabets to tell them apart.
    if (word.length === 1 || !/\P{ASCII}/u.test(word) || words.has(word)) continue;
    words.add(word);
    length += word.length;
    if (length >= SAMPLE_BYTES) break;
  }
  return Buffer.from(`${[...words].join(" ")} `, "latin1").subarray(0, 2 * SAMPLE_BYTES);
}

function isWellFormed(text: string): boolean {
  const words = text.split(" ");
  return words.filter((word) => GARBLED.test(word)).length <= words.length * MAX_GARBLED_SHARE;
}
