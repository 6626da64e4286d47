import type { Stemmer } from "./stemmers.js";
import { isStopWord } from "./stop-words.js";

/** Words are found here, so FTS5 has only to split at spaces and to stem. */
export const TOKENIZER = "porter ascii";

/** A longer query is cut, since every phrase costs a pass over the index. */
const MAX_PHRASES = 64;
const MAX_QUERY_CHARACTERS = 2000;

/** Scripts that put no space between words, and Korean, which joins particles to them. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{sc=${script}}`)
  .join("");
const UNSPACED_LETTER = `(?=[\\p{L}\\p{M}\\p{Nl}])[${UNSPACED}ー]`;
const SPACED_LETTER = `(?![${UNSPACED}ー])[\\p{L}\\p{M}\\p{N}]`;
/** The bounds keep a run of millions of letters from overflowing the matcher's stack. */
const WORD = new RegExp(`((?:${UNSPACED_LETTER}){1,1000})|(?:${SPACED_LETTER}|_){1,1000}`, "gu");

const ACCENTS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}])\p{Mn}+/gu;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
const CONTRACTION = /(?<=\p{L})['’](?:s|d|m|ll|re|ve)\b|\b(?:[a-z]{2,6}n)['’]t\b/giu;
/** Only a dictionary could tell "reim-bursed" from "self-service", so these are stored whole as well. */
const BROKEN_AT_LINE_END = /(?<!\p{L})(\p{L}{2,40})[-\u00AD\u2010]\n(\p{Ll}{2,40})/gu;
/** Letters whose accent Unicode does not take apart. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

/** What to store in an FTS5 column, so that `phrasesOf` finds this text with the same stemmer. */
export function termsOf(text: string, stem?: Stemmer): string {
  const mended = Array.from(text.matchAll(BROKEN_AT_LINE_END), ([, start, end]) => ` ${start}${end}`);
  return Array.from(wordsIn(text + mended.join(""), stem), ([word, unspaced]) =>
    // Single characters too, since many are words.
    (unspaced ? [...pairsIn(word), ...word] : partsOf(word, stem)).join(" "),
  ).join(" ");
}

/**
 * The query as quoted FTS5 phrases. They hold only letters, digits and spaces, so none is syntax.
 * An identifier such as ERR_CONN_42 is one phrase, and does not find ERR_CONN_43.
 */
export function phrasesOf(query: string, stem?: Stemmer): string[] {
  const phrases = [...wordsIn(query.slice(0, MAX_QUERY_CHARACTERS), stem)].flatMap(([word, unspaced]) => {
    if (!unspaced) return partsOf(word, stem).join(" ");
    const pairs = pairsIn(word);
    return pairs.length > 0 ? pairs : word;
  });
  return [...new Set(phrases)]
    .filter(Boolean)
    .slice(0, MAX_PHRASES)
    .map((phrase) => `"${phrase}"`);
}

export function anyOf(phrases: string[]): string {
  return phrases.join(" OR ");
}

function wordsIn(text: string, stem?: Stemmer): Iterable<RegExpMatchArray> {
  // A stemmer needs the accents that are part of a letter, so those stay until it is done.
  return text
    .replaceAll("\u200b", " ")
    .replace(INVISIBLE, "")
    .normalize(stem ? "NFKC" : "NFKD")
    .replace(ACCENTS, "")
    .normalize("NFC")
    .replace(CONTRACTION, "")
    .matchAll(WORD);
}

function partsOf(word: string, stem?: Stemmer): string[] {
  if (isStopWord(word)) return [];
  const parts = word.split("_").filter(Boolean);
  return (stem ? parts.map((part) => withoutAccents(stem(part))) : parts).map((part) =>
    part.toLowerCase().replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter),
  );
}

function withoutAccents(word: string): string {
  return word.normalize("NFD").replace(ACCENTS, "").normalize("NFC");
}

/** Overlapping pairs of characters need no dictionary, and so split a new name as well as an old word. */
function pairsIn(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}
