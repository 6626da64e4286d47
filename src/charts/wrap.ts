const words = new Intl.Segmenter("en", { granularity: "word" });
const letters = new Intl.Segmenter("en", { granularity: "grapheme" });

/** More than any label has room for. */
export const MOST_CHARACTERS = 400;

/** Breaks between words where it can. What does not fit gives way to an ellipsis. */
export function wrap(
  text: string,
  mostLines: number,
  fits: (line: string) => boolean,
): { lines: string[]; isCut: boolean } {
  const pieces = [...words.segment(text.slice(0, MOST_CHARACTERS))].flatMap(({ segment }) =>
    fits(segment) ? [segment] : [...letters.segment(segment)].map((letter) => letter.segment),
  );
  const lines: string[] = [];
  let line = "";
  for (const piece of pieces) {
    if (line === "" || fits((line + piece).trimEnd())) line += piece;
    else if (lines.length + 1 === mostLines) return { lines: [...lines, `${line.trimEnd()}…`], isCut: true };
    else {
      lines.push(line.trimEnd());
      line = piece;
    }
  }
  return { lines: [...lines, line], isCut: false };
}
