import { createRequire } from "node:module";
import { LRUCache } from "lru-cache";

/** The Snowball stemmers, by the detector's code for their language. FTS5 itself stems English. */
const MODULES = {
  ar: "arabic",
  da: "danish",
  de: "german",
  el: "greek",
  es: "spanish",
  fi: "finnish",
  fr: "french",
  hi: "indian",
  hu: "hungarian",
  hy: "armenian",
  it: "italian",
  lt: "lithuanian",
  ms: "indonesian",
  nl: "dutch",
  no: "norwegian",
  pt: "portuguese",
  ro: "romanian",
  ru: "russian",
  sr: "serbian",
  sv: "swedish",
  ta: "tamil",
  tr: "turkish",
} as const;

/** Stemming is slow, and most of a text is a few thousand words over again. */
const CACHED_WORDS = 20_000;

export type Language = keyof typeof MODULES;
/** Takes a word in any case, with its accents. */
export type Stemmer = (word: string) => string;

export const LANGUAGES = Object.keys(MODULES) as Language[];

const require = createRequire(import.meta.url);
const loaded = new Map<Language, Stemmer>();

/** Loads it on first use. Synchronous, because a query learns its languages inside a transaction. */
export function stemmerOf(language: Language): Stemmer {
  const stemmer = loaded.get(language) ?? load(language);
  loaded.set(language, stemmer);
  return stemmer;
}

function load(language: Language): Stemmer {
  const { stemmer }: { stemmer: Stemmer } = require(`@orama/stemmers/${MODULES[language]}`);
  const stems = new LRUCache<string, string>({
    max: CACHED_WORDS,
    memoMethod: (word) => stemmer(spelledFor(language, word)) || word,
  });
  return (word) => stems.memo(word);
}

function spelledFor(language: Language, word: string): string {
  // Turkish has an i with a dot and one without.
  if (language === "tr") return word.toLocaleLowerCase("tr");
  // This stemmer knows only the older spelling, with cedillas.
  if (language === "ro") return word.toLowerCase().replaceAll("ș", "ş").replaceAll("ț", "ţ");
  return word.toLowerCase();
}
