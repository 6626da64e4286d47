import { oneLine } from "../../util/text.js";
import { type Document, MAX_TEXT_LENGTH, type Section, tooMuchText, trimLines } from "./document.js";
import { refuseOldOrLocked } from "./office.js";
import { chartText, paragraphsOf, tableText } from "./pptx-text.js";
import { WorkbookParts } from "./workbook-parts.js";
import { treeOf, type XmlElement } from "./xml-tree.js";

/** Placeholders that repeat on every slide. */
const MARGINS = ["sldNum", "dt", "ftr", "hdr"];
const MAX_TITLE_LENGTH = 300;

/** A section for each slide, whose page is its place in the deck. */
export function readPptx(bytes: Buffer): Document {
  refuseOldOrLocked(bytes, "PowerPoint", "ppt");
  const parts = new WorkbookParts(bytes);
  const main = parts.linksOf().find(({ type }) => type === "officeDocument")?.path ?? "";
  const presentation = open(parts, main);
  if (presentation.name !== "presentation") throw new Error("It holds no presentation.");
  const paths = new Map(parts.linksOf(main).map(({ id, path }) => [id, path]));

  let length = 0;
  const sections = (presentation.at("sldIdLst")?.children ?? []).flatMap((entry, at): Section[] => {
    const { title, text } = readSlide(parts, paths.get(entry.prefixed("id") ?? "") ?? "");
    length += text.length;
    if (length > MAX_TEXT_LENGTH) throw tooMuchText();
    return text ? [{ headings: title ? [title] : [], page: at + 1, text }] : [];
  });
  return { sections };
}

function open(parts: WorkbookParts, path: string): XmlElement {
  return treeOf((visitor) => parts.visit(path, visitor));
}

function readSlide(parts: WorkbookParts, path: string): { title: string; text: string } {
  const slide = open(parts, path);
  const links = parts.linksOf(path);
  const follow = (isWanted: (link: { id: string; type: string }) => boolean): XmlElement | undefined => {
    const link = links.find(isWanted);
    return link && open(parts, link.path);
  };

  function textOf(shape: XmlElement): string {
    if (shape.name === "pic") return oneLine(shape.at("nvPicPr", "cNvPr")?.attributes.descr ?? "");
    const [frame] = shape.all("tbl", "chart", "relIds");
    if (!frame) return paragraphsOf(shape);
    if (frame.name === "tbl") return tableText(frame);
    const isChart = frame.name === "chart";
    const part = follow(({ id }) => id === frame.prefixed(isChart ? "id" : "dm"));
    return part ? (isChart ? chartText(part) : paragraphsOf(part)) : "";
  }

  const shapes = shapesIn(slide);
  const titleShape = shapes.find((shape) => /^(title|ctrTitle)$/.test(placeholderOf(shape)));
  const heading = titleShape ? oneLine(paragraphsOf(titleShape)) : "";
  const title = heading.length <= MAX_TITLE_LENGTH ? heading : "";
  const notesPage = follow(({ type }) => type === "notesSlide");
  const notes = (notesPage ? shapesIn(notesPage) : []).map(paragraphsOf).filter(Boolean).join("\n");
  const blocks = [
    ...shapes.filter((shape) => !title || shape !== titleShape).map(textOf),
    notes && `Notes: ${notes}`,
  ];
  const text = trimLines(blocks.filter((block) => block.trim()).join("\n\n")) || title;
  const isHidden = /^(0|false)$/.test(slide.attributes.show ?? "");
  return { title, text: text && isHidden ? `(Hidden slide)\n\n${text}` : text };
}

/** In PowerPoint's reading order, groups opened. Of a shape that is stored in two forms, the newer. */
function shapesIn(root: XmlElement): XmlElement[] {
  return root
    .all("sp", "pic", "graphicFrame", "Fallback")
    .filter((shape) => shape.name !== "Fallback" && !MARGINS.includes(placeholderOf(shape)));
}

function placeholderOf(shape: XmlElement): string {
  return shape.at("nvSpPr", "nvPr", "ph")?.attributes.type ?? "";
}
