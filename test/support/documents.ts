import { deflateSync } from "node:zlib";
import { strToU8, zipSync } from "fflate";

const HELVETICA = "/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding";
const PICTURE = "q 400 0 0 400 72 300 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q";

interface PdfOptions {
  title?: string;
  /** Asks for a password when opened. */
  locked?: boolean;
  /** The entries of the font's dictionary. */
  font?: string;
  /** Filled-in form fields, on each page. */
  fields?: Record<string, string>;
}

/** A page for each text, in Latin-1. An empty text gives a scanned page; bytes are a page's raw content. */
export function makePdf(pages: (string | Buffer)[], options: PdfOptions = {}): Buffer {
  const { title = "", locked, font = HELVETICA, fields = {} } = options;
  const widgets = Object.entries(fields).map(
    ([name, value]) => `<</Subtype/Widget/FT/Tx/Rect[0 0 99 20]/T${literal(name)}/V${literal(value)}>>`,
  );
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${5 + 2 * n} 0 R`).join(" ")}]>>`,
    `<</Type/Font${font}>>`,
    `<</Title${literal(title)}>>`,
    ...pages.flatMap((page, n) => {
      const stream = deflateSync(typeof page === "string" ? draw(page) : page).toString("latin1");
      const resources = `/Resources<</Font<</F 3 0 R>>>>/Annots[${widgets.join("")}]`;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]${resources}/Contents ${6 + 2 * n} 0 R>>`,
        `<</Length ${stream.length}/Filter/FlateDecode>>\nstream\n${stream}\nendstream`,
      ];
    }),
  ];

  let file = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [n, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${n + 1} 0 obj\n${object}\nendobj\n`;
  }
  const key = `<${"ab".repeat(32)}>`;
  const lock = locked ? `/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${key}/U${key}>>` : "";
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R/Info 4 0 R${lock}>>`;
  return Buffer.from(`${file}${table}${trailer}\nstartxref\n${file.length}\n%%EOF\n`, "latin1");
}

function draw(text: string): Buffer {
  const lines = text.split("\n").map((line) => `${literal(line)} Tj T*`);
  return Buffer.from(text ? `BT /F 12 Tf 14 TL 72 720 Td ${lines.join(" ")} ET` : PICTURE, "latin1");
}

function literal(text: string): string {
  return `(${text.replace(/[\\()]/g, "\\$&")})`;
}

/** A paragraph, one in a style such as "Title" or "Heading 1", or a table with a bold first row. */
export type DocxBlock = string | { style: string; text: string } | string[][];

export function makeDocx(blocks: DocxBlock[]): Buffer {
  const namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';
  const styles = blocks
    .flatMap((block) => (typeof block === "object" && "style" in block ? block.style : []))
    .map((name) => `<w:style w:type="paragraph" w:styleId="${name}"><w:name w:val="${name}"/></w:style>`);
  return Buffer.from(
    zipSync({
      "[Content_Types].xml": strToU8(
        '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
      ),
      "word/styles.xml": strToU8(`<w:styles ${namespace}>${styles.join("")}</w:styles>`),
      "word/document.xml": strToU8(
        `<w:document ${namespace}><w:body>${blocks.map(toXml).join("")}</w:body></w:document>`,
      ),
    }),
  );
}

function toXml(block: DocxBlock): string {
  if (typeof block === "string") return `<w:p>${run(block)}</w:p>`;
  if ("style" in block) {
    return `<w:p><w:pPr><w:pStyle w:val="${block.style}"/></w:pPr>${run(block.text)}</w:p>`;
  }
  const rows = block.map((cells, n) => cells.map((cell) => `<w:tc><w:p>${run(cell, n === 0)}</w:p></w:tc>`));
  return `<w:tbl>${rows.map((cells) => `<w:tr>${cells.join("")}</w:tr>`).join("")}</w:tbl>`;
}

function run(text: string, bold = false): string {
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<w:r>${bold ? "<w:rPr><w:b/></w:rPr>" : ""}<w:t>${escaped}</w:t></w:r>`;
}
