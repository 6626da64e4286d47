export interface Section {
  /** Outermost first. */
  headings: string[];
  /** From 1. */
  page?: number;
  /** Never empty. */
  text: string;
}

export interface Document {
  title?: string;
  /** Where the file says that it is published. Always http or https. */
  url?: string;
  sections: Section[];
}

export const MAX_FILE_BYTES = 50 * 2 ** 20;
export const MAX_TEXT_LENGTH = 50 * 2 ** 20;

/** The whole text, with Markdown headings and a mark at each page. */
export function toText({ sections }: Document): string {
  const blocks = sections.flatMap(({ headings, page, text }, index) => {
    const previous = sections[index - 1];
    const firstNew = headings.findIndex((heading, depth) => heading !== previous?.headings[depth]);
    const marked = headings.map((heading, depth) => `${"#".repeat(depth + 1)} ${heading}`);
    return [
      ...(page && page !== previous?.page ? [`[Page ${page}]`] : []),
      ...marked.slice(firstNew === -1 ? -1 : firstNew),
      ...(text === headings.at(-1) ? [] : [text]),
    ];
  });
  return blocks.join("\n\n");
}

/** Why a file cannot be read. The message completes a sentence that begins with the file's name. */
export class Unreadable extends Error {
  override readonly name = "Unreadable";
}

export function tooMuchText(): Unreadable {
  return new Unreadable("is too large: it holds too much text. Split it into smaller files.");
}

export function plainDocument(text: string): Document {
  return { sections: text.trim() ? [{ headings: [], text: trimLines(text) }] : [] };
}

/** Keeps the first line's indentation, which matters in code. */
export function trimLines(text: string): string {
  return text.slice(text.lastIndexOf("\n", text.search(/\S/)) + 1).trimEnd();
}

export function webUrl(text: string, base?: string): string | undefined {
  const url = URL.parse(text, base);
  return url?.protocol === "http:" || url?.protocol === "https:" ? url.href : undefined;
}
