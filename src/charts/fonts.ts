import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createCanvas, GlobalFonts } from "@napi-rs/canvas";

const { resolve } = createRequire(import.meta.url);

const KANA = /[\p{Script=Hiragana}\p{Script=Katakana}]/u;
const INVISIBLE = /[\s\p{Default_Ignorable_Code_Point}]/u;
const IN_NO_FONT = "\u{10fffd}";

/** Loads the pieces of Noto Sans that the text needs. `missing` are the characters that none of them has. */
export function loadFonts(text: string): { family: string; missing: string[] } {
  // Chinese and Japanese share characters, but write some of them differently.
  const han = KANA.test(text) ? ["-jp", "-sc"] : ["-sc", "-jp"];
  let missing = [...new Set(text)].filter((character) => !INVISIBLE.test(character));
  const families: string[] = [];
  for (const script of ["", "-arabic", "-hebrew", "-thai", ...han, "-kr"]) {
    if (missing.length === 0) break;
    const font = `noto-sans${script}`;
    const pieces: Record<string, string> = JSON.parse(
      readFileSync(resolve(`@fontsource-variable/${font}/unicode.json`), "utf8"),
    );
    // Latin first, so that spaces and digits come from it.
    for (const [piece, ranges] of Object.entries({ latin: "", ...pieces })) {
      if (!missing.some(within(ranges))) continue;
      const name = `${font}-${piece.replace(/[[\]]/g, "")}`;
      GlobalFonts.registerFromPath(
        resolve(`@fontsource-variable/${font}/files/${name}-wght-normal.woff2`),
        name,
      );
      families.push(name);
    }
    // A piece's ranges name more characters than it has.
    missing = undrawn(missing, families.join());
  }
  return { family: families.join(), missing };
}

/** Ranges as CSS writes them: `U+0131,U+0152-0153`. */
function within(ranges: string): (character: string) => boolean {
  const pattern = new RegExp(`[${ranges.replace(/(?:U\+)?([\da-f]+),?/gi, "\\u{$1}")}]`, "u");
  return (character) => pattern.test(character);
}

function undrawn(characters: string[], family: string): string[] {
  const canvas = createCanvas(32, 32);
  const context = canvas.getContext("2d");
  context.font = `16px ${family}`;
  const pixelsOf = (character: string): Buffer => {
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.fillText(character, 8, 22);
    return Buffer.from(canvas.data());
  };
  const box = pixelsOf(IN_NO_FONT);
  return characters.filter((character) => pixelsOf(character).equals(box));
}
