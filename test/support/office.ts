import { strToU8, zipSync } from "fflate";

const TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const DRAWING = `xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:r="${TYPES}" xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"`;
const WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';

const zip = (parts: Record<string, string>) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]))));

/** Their ids are r0, r1 and so on. */
const links = (...targets: [type: string, target: string][]) =>
  `<Relationships>${targets.map(([type, target], n) => `<Relationship Id="r${n}" Type="${TYPES}/${type}" Target="${target}"/>`).join("")}</Relationships>`;

const paragraph = (text: string) =>
  text.startsWith("<a:p>") ? text : `<a:p><a:r><a:t>${text}</a:t></a:r></a:p>`;

/** `text` is XML: words, or whole paragraphs. */
export const shape = (text: string, placeholder?: string) =>
  `<p:sp><p:nvSpPr><p:nvPr>${placeholder ? `<p:ph type="${placeholder}"/>` : ""}</p:nvPr></p:nvSpPr><p:txBody>${paragraph(text)}</p:txBody></p:sp>`;

const frame = (xml: string) =>
  `<p:graphicFrame><a:graphic><a:graphicData>${xml}</a:graphicData></a:graphic></p:graphicFrame>`;

/** The first row is its header, and `^` is a cell merged with the one above. */
export function slideTable(rows: string[][]) {
  const cell = (text: string) =>
    text === "^" ? '<a:tc vMerge="1"/>' : `<a:tc><a:txBody>${paragraph(text)}</a:txBody></a:tc>`;
  return frame(
    `<a:tbl><a:tblPr firstRow="1"/>${rows.map((row) => `<a:tr>${row.map(cell).join("")}</a:tr>`).join("")}</a:tbl>`,
  );
}

interface Slide {
  shapes: string[];
  notes?: string;
  hidden?: boolean;
  /** The XML of a chart's part. */
  chart?: string;
}

/** The files are numbered backwards, as after the slides were moved. */
export function makePptx(slides: Slide[]): Buffer {
  const tree = (shapes: string[]) => `<p:cSld><p:spTree>${shapes.join("")}</p:spTree></p:cSld>`;
  const parts = slides.map(({ shapes, notes = "", hidden, chart }, at) => {
    const n = slides.length - at;
    const all = chart ? [...shapes, frame('<c:chart xmlns:c="c" r:id="r1"/>')] : shapes;
    return {
      [`ppt/slides/slide${n}.xml`]: `<p:sld ${DRAWING}${hidden ? ' show="0"' : ""}>${tree(all)}</p:sld>`,
      [`ppt/slides/_rels/slide${n}.xml.rels`]: links(
        ["notesSlide", `../notesSlides/n${n}.xml`],
        ["chart", `/ppt/charts/c${n}.xml`],
      ),
      [`ppt/notesSlides/n${n}.xml`]: `<p:notes ${DRAWING}>${tree([shape(notes, "body"), shape(`${n}`, "sldNum")])}</p:notes>`,
      [`ppt/charts/c${n}.xml`]: `<chartSpace>${chart}</chartSpace>`,
    };
  });
  const ids = slides.map((_, at) => `<p:sldId id="${256 + at}" r:id="r${slides.length - at - 1}"/>`);
  return zip({
    "_rels/.rels": links(["officeDocument", "ppt/presentation.xml"]),
    "ppt/_rels/presentation.xml.rels": links(
      ...slides.map((_, n): [string, string] => ["slide", `slides/slide${n + 1}.xml`]),
    ),
    "ppt/presentation.xml": `<p:presentation ${DRAWING}><p:sldIdLst>${ids.join("")}</p:sldIdLst></p:presentation>`,
    ...Object.assign({}, ...parts),
  });
}

export function makeWorkbook(sheets: Record<string, (string | number)[][]>): Buffer {
  const cell = (value: string | number) =>
    typeof value === "number" ? `<c><v>${value}</v></c>` : `<c t="inlineStr"><is><t>${value}</t></is></c>`;
  const names = Object.keys(sheets);
  const parts = Object.values(sheets).map((rows, n) => [
    `xl/s${n}.xml`,
    `<worksheet><sheetData>${rows.map((row) => `<row>${row.map(cell).join("")}</row>`).join("")}</sheetData></worksheet>`,
  ]);
  return zip({
    "_rels/.rels": links(["officeDocument", "xl/workbook.xml"]),
    "xl/_rels/workbook.xml.rels": links(...names.map((_, n): [string, string] => ["worksheet", `s${n}.xml`])),
    "xl/workbook.xml": `<workbook xmlns:r="${TYPES}"><sheets>${names.map((name, n) => `<sheet name="${name}" r:id="r${n}"/>`).join("")}</sheets></workbook>`,
    ...Object.fromEntries(parts),
  });
}

/** Each paragraph is its text and the XML of its properties. */
export function makeNumberedDocx(paragraphs: [string, string?][], numbering: string, styles = ""): Buffer {
  const body = paragraphs.map(
    ([text, properties = ""]) => `<w:p><w:pPr>${properties}</w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`,
  );
  return zip({
    "word/numbering.xml": `<w:numbering ${WORD}>${numbering}</w:numbering>`,
    "word/styles.xml": `<w:styles ${WORD}>${styles}</w:styles>`,
    "word/document.xml": `<w:document ${WORD}><w:body>${body.join("")}</w:body></w:document>`,
  });
}
