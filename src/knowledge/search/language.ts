import { LANGUAGES, type Language } from "./stemmers.js";

/** These need no Snowball stemmer, but must be candidates, or a few foreign names would decide. */
const UNSTEMMED = ["en", "zh", "ja", "ko", "th"];
/** A sentence or two is enough to tell, and detecting costs as much as the rest of indexing. */
const SAMPLE_CHARACTERS = 200;

let detector: ReturnType<typeof loadDetector> | undefined;

/**
 * The language in which to stem each passage of one document, if any. A passage that is too short
 * to tell takes the language of the one before it, or at the start, of the document.
 */
export async function languagesOf(passages: string[]): Promise<(Language | undefined)[]> {
  if (passages.length === 0) return [];
  detector ??= loadDetector();
  const detect = await detector;
  const codes = passages.map(detect);
  let current = codes.find(Boolean) ?? detect(passages.join("\n"));
  return codes.map((code) => {
    current = code ?? current;
    return LANGUAGES.find((language) => language === current);
  });
}

async function loadDetector(): Promise<(text: string) => string | undefined> {
  const { eld } = await import("eld/extrasmall");
  // With fewer candidates, a short Russian text is not taken for Bulgarian.
  eld.setLanguageSubset([...LANGUAGES, ...UNSTEMMED]);
  return (text) => {
    const guess = eld.detect(text.slice(0, SAMPLE_CHARACTERS));
    return guess.isReliable() ? guess.language : undefined;
  };
}
