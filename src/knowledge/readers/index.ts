import { RefusedError } from "../../ports/errors.js";
import { type Document, MAX_FILE_BYTES, plainDocument, Unreadable, webUrl } from "./document.js";
import { charsetOf, formatOf } from "./formats.js";
import { withoutNoise } from "./noise.js";
import { readText } from "./text.js";

export { type Document, MAX_FILE_BYTES, type Section, toText } from "./document.js";

export function isReadable(name: string, mimeType?: string): boolean {
  return formatOf(name, mimeType) !== undefined;
}

/**
 * Reads a file, or a page if `name` is its URL, into at least one section. Rejects with a
 * `RefusedError` that names the file and the reason. It runs on the caller's thread: see `readApart`.
 */
export async function readDocument(name: string, bytes: Uint8Array, mimeType?: string): Promise<Document> {
  try {
    if (bytes.length > MAX_FILE_BYTES) {
      throw new Unreadable(`is too large: the limit is ${MAX_FILE_BYTES / 2 ** 20} MB.`);
    }
    if (bytes.length === 0 && isReadable(name, mimeType)) throw new Unreadable("is empty.");
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const document = withoutNoise(await parse(name, buffer, mimeType));
    if (document.sections.length === 0) throw new Unreadable("has no text.");
    return document;
  } catch (error) {
    if (error instanceof Unreadable) throw new RefusedError(`${name} ${error.message}`);
    throw new RefusedError(`${name} is damaged, or is not the kind of file that its name says.`, {
      cause: error,
    });
  }
}

async function parse(name: string, bytes: Buffer, mimeType: string | undefined): Promise<Document> {
  const charset = charsetOf(mimeType);
  switch (formatOf(name, mimeType)) {
    case "text":
      return plainDocument(readText(bytes, charset));
    case "markdown":
      return (await import("./markdown.js")).readMarkdown(readText(bytes, charset));
    case "csv":
      return (await import("./csv.js")).readCsv(readText(bytes, charset));
    case "html":
      return (await import("./html.js")).readHtml(readText(bytes, charset), webUrl(name));
    case "pdf":
      return (await import("./pdf.js")).readPdf(bytes);
    case "docx":
      return (await import("./docx.js")).readDocx(bytes);
    case "pptx":
      return (await import("./pptx.js")).readPptx(bytes);
    case "xlsx":
      return (await import("./xlsx.js")).readXlsx(bytes);
    case undefined:
      throw new Unreadable(
        "is of an unsupported type. Text, Markdown, HTML, CSV, PDF, DOCX, PPTX and XLSX can be read.",
      );
  }
}
