import { oneLine } from "../../util/text.js";
import { MAX_TEXT_LENGTH, type Section, tooMuchText, trimLines } from "./document.js";

/** Anything longer is a paragraph in a heading's style, and would be repeated with each passage. */
const MAX_HEADING_LENGTH = 300;

/** Gathers headings and blocks of text, in reading order, into sections. */
export class Outline {
  readonly #sections: Section[] = [];
  #path: { level: number; text: string }[] = [];
  #blocks: string[] = [];
  #length = 0;

  heading(level: number, words: string): void {
    const text = oneLine(words);
    if (!text || text.length > MAX_HEADING_LENGTH) {
      this.block(text);
      return;
    }
    this.#endSection(level);
    this.#path = [...this.#path.filter((heading) => heading.level < level), { level, text }];
  }

  block(text: string): void {
    this.#length += text.length;
    if (this.#length > MAX_TEXT_LENGTH) throw tooMuchText();
    if (text.trim()) this.#blocks.push(trimLines(text));
  }

  finish(): Section[] {
    this.#endSection(0);
    return this.#sections;
  }

  #endSection(nextLevel: number): void {
    const last = this.#path.at(-1);
    // A heading with nothing under it would otherwise appear nowhere.
    const bareHeading = last && last.level >= nextLevel ? last.text : "";
    const text = this.#blocks.join("\n\n") || bareHeading;
    if (text) this.#sections.push({ headings: this.#path.map((heading) => heading.text), text });
    this.#blocks = [];
  }
}
