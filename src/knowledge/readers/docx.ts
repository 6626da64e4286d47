import { type Unzipped, unzipSync, zipSync } from "fflate";
import mammoth from "mammoth";
import { type Document, Unreadable } from "./document.js";
import { withNumbersWritten } from "./docx-numbering.js";
import { readHtml } from "./html.js";
import { refuseOldOrLocked } from "./office.js";

/** Parsing takes many times this in memory. */
const MAX_XML_BYTES = 32 * 2 ** 20;

/** What is used here of the library's model of a document. */
interface Element {
  numbering?: { isOrdered: boolean } | null;
  children?: Element[];
}

export async function readDocx(bytes: Buffer): Promise<Document> {
  refuseOldOrLocked(bytes, "Word", "doc");
  const parts = withoutMedia(bytes);
  const numbered = numberedPart(parts);
  const { value: html } = await mammoth.convertToHtml(
    { buffer: Buffer.from(zipSync({ ...parts, ...numbered }, { level: 0 })) },
    {
      styleMap: ["p[style-name='Title'] => p.title:fresh"],
      ...(numbered && { transformDocument: withoutOrderedLists }),
      includeEmbeddedStyleMap: false,
      externalFileAccess: false,
      convertImage: mammoth.images.imgElement(async () => ({ src: "" })),
    },
  );
  const [, title] = /<p class="title">(.*?)<\/p>/s.exec(html) ?? [];
  return readHtml(title ? `<title>${title.replace(/<[^>]*>/g, "")}</title>${html}` : html);
}

function numberedPart(parts: Unzipped): Unzipped | undefined {
  const [main, numbering, styles] = ["document", "numbering", "styles"].map((kind) =>
    Object.keys(parts).find((name) => new RegExp(`^word/${kind}\\d*\\.xml$`).test(name)),
  );
  if (!main || !numbering) return undefined;
  const textOf = (name = ""): string => new TextDecoder().decode(parts[name]);
  return { [main]: Buffer.from(withNumbersWritten(textOf(main), textOf(numbering), textOf(styles))) };
}

/** The library would number them a second time, and from 1 after every gap. */
function withoutOrderedLists(element: Element): Element {
  if (element.numbering?.isOrdered) element.numbering = null;
  element.children?.forEach(withoutOrderedLists);
  return element;
}

/** The XML parts. Each is unpacked into its declared size, so a false size gains no memory. */
function withoutMedia(bytes: Buffer): Unzipped {
  let unpacked = 0;
  return unzipSync(bytes, {
    filter({ name, size, originalSize }) {
      if (!/\.(xml|rels)$/i.test(name)) return false;
      unpacked += Math.max(size, originalSize);
      if (unpacked <= MAX_XML_BYTES) return true;
      throw new Unreadable(
        `unpacks to more than ${MAX_XML_BYTES / 2 ** 20} MB: it is too large, or a zip bomb.`,
      );
    },
  });
}
