import { getDocumentProxy } from "unpdf";
import { oneLine } from "../../util/text.js";
import { characterMap } from "./character-maps.js";
import { type Document, MAX_TEXT_LENGTH, type Section, tooMuchText, Unreadable } from "./document.js";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

interface Annotation {
  fieldName?: string;
  fieldValue?: string | string[] | null;
}

/** What a font with no map to Unicode yields. */
const UNMAPPED = /[^\P{Cc}\t\n\r]|[\p{Co}\uFFFD]/gu;
const MAX_UNMAPPED_SHARE = 0.15;
/** Some writers store a Chinese character as the radical that looks the same. */
const RADICAL = /[\u2F00-\u2FDF]/g;
/** What programs put there when the author gave none. */
const AUTOMATIC_TITLE = /^(untitled|microsoft |powerpoint presentation|about:blank)|\.[a-z]{3,4}$/i;
const PARAGRAPH_GAP = 1.7;

export async function readPdf(bytes: Buffer): Promise<Document> {
  let [hasMappedFont, lacksCharacterMap] = [false, false];
  /** Gives the maps for Chinese, Japanese and Korean fonts that a file does not embed. */
  class BinaryDataFactory {
    async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
      const map = kind === "cMapUrl" && (await characterMap(filename));
      hasMappedFont ||= Boolean(map);
      if (map) return map;
      lacksCharacterMap ||= kind === "cMapUrl";
      throw new Error(`No ${kind} is installed.`);
    }
  }

  // PDF.js takes the bytes over, so it gets a copy.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), {
    verbosity: 0,
    cMapPacked: true,
    BinaryDataFactory,
  }).catch(explain);
  try {
    const pages = await readPages(pdf);
    const sections = pages.flatMap(toSection);
    const lostText = lacksCharacterMap || pages.some(isGarbled);
    if (sections.length === 0) {
      throw new Unreadable(
        lostText || hasMappedFont
          ? "uses fonts whose text cannot be extracted. Export it again with the fonts embedded, or run OCR on it."
          : "has no text: it may be a scan. Run OCR on it.",
      );
    }
    if (lostText) sections.push({ headings: [], text: "(Some text in this PDF could not be extracted.)" });
    else if (sections.length < pages.length / 2) {
      sections.push({ headings: [], text: "(Most pages of this PDF have no text: they may be scans.)" });
    }
    const title = await readTitle(pdf);
    return { ...(title && { title }), sections };
  } finally {
    await pdf.loadingTask.destroy();
  }
}

function explain(error: unknown): never {
  const isLocked = error instanceof Error && error.name === "PasswordException";
  throw isLocked ? new Unreadable("is protected by a password. Save a copy without one.") : error;
}

async function readPages(pdf: Pdf): Promise<string[]> {
  const pages: string[] = [];
  let length = 0;
  for (let number = 1; number <= pdf.numPages; number++) {
    const text = await readPage(pdf, number);
    length += text.length;
    if (length > MAX_TEXT_LENGTH) throw tooMuchText();
    pages.push(text);
  }
  return pages;
}

async function readPage(pdf: Pdf, number: number): Promise<string> {
  const page = await pdf.getPage(number);
  const { items } = await page.getTextContent();
  const annotations: Annotation[] = await page.getAnnotations();
  page.cleanup();

  let text = "";
  let startsLine = false;
  let lastY = 0;
  for (const item of items) {
    if (!("str" in item)) continue;
    if (item.str.trim()) {
      const y = item.transform[5];
      const gap = Math.abs(y - lastY) / item.height;
      if (startsLine) text += gap > PARAGRAPH_GAP ? "\n\n" : "\n";
      [startsLine, lastY] = [false, y];
    }
    text += item.str;
    startsLine ||= item.hasEOL;
  }
  // What was typed into a form is no part of the page's text.
  const answers = annotations.filter(({ fieldValue }) => fieldValue?.length && fieldValue !== "Off");
  return [text, ...new Set(answers.map(({ fieldName, fieldValue }) => `${fieldName}: ${fieldValue}`))].join(
    "\n",
  );
}

function toSection(page: string, index: number): Section[] {
  const text = page
    .replace(UNMAPPED, "")
    .replace(RADICAL, (radical) => radical.normalize("NFKC"))
    .normalize("NFC")
    .trim();
  return text && !isGarbled(page) ? [{ headings: [], page: index + 1, text }] : [];
}

function isGarbled(page: string): boolean {
  return page.length - page.replace(UNMAPPED, "").length > page.length * MAX_UNMAPPED_SHARE;
}

async function readTitle(pdf: Pdf): Promise<string | undefined> {
  const { info } = await pdf.getMetadata();
  const title = "Title" in info && typeof info.Title === "string" ? oneLine(info.Title) : "";
  return AUTOMATIC_TITLE.test(title) || title.search(UNMAPPED) !== -1 ? undefined : title;
}
