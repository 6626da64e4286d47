import { unzipSync, zipSync } from "fflate";
import mammoth from "mammoth";
import { type Document, Unreadable } from "./document.js";
import { readHtml } from "./html.js";

/** Parsing takes many times this in memory. */
const MAX_XML_BYTES = 32 * 2 ** 20;
const OFFICE_97_SIGNATURE = "d0cf11e0";

export async function readDocx(bytes: Buffer): Promise<Document> {
  if (bytes.toString("hex", 0, 4) === OFFICE_97_SIGNATURE) {
    throw new Unreadable(
      bytes.includes("EncryptedPackage", 0, "utf16le")
        ? "is protected by a password. Save a copy without one."
        : "is in Word's old .doc format. Save it as .docx.",
    );
  }
  const { value: html } = await mammoth.convertToHtml(
    { buffer: withoutMedia(bytes) },
    {
      styleMap: ["p[style-name='Title'] => p.title:fresh"],
      includeEmbeddedStyleMap: false,
      externalFileAccess: false,
      convertImage: mammoth.images.imgElement(async () => ({ src: "" })),
    },
  );
  const [, title] = /<p class="title">(.*?)<\/p>/s.exec(html) ?? [];
  return readHtml(title ? `<title>${title.replace(/<[^>]*>/g, "")}</title>${html}` : html);
}

/** Packs the XML parts anew. Each is unpacked into its declared size, so a false size gains no memory. */
function withoutMedia(bytes: Buffer): Buffer {
  let unpacked = 0;
  const parts = unzipSync(bytes, {
    filter({ name, size, originalSize }) {
      if (!/\.(xml|rels)$/i.test(name)) return false;
      unpacked += Math.max(size, originalSize);
      if (unpacked <= MAX_XML_BYTES) return true;
      throw new Unreadable(
        `unpacks to more than ${MAX_XML_BYTES / 2 ** 20} MB: it is too large, or a zip bomb.`,
      );
    },
  });
  return Buffer.from(zipSync(parts, { level: 0 }));
}
