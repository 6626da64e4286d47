import { randomBytes } from "node:crypto";
import { strToU8, zipSync } from "fflate";

/** `xml` is a cell's attributes and content, as in `t="e"><v>#N/A</v>`. */
export type WorkbookCell = string | number | null | { value: number; format: string } | { xml: string };

export const XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/** An XLSX file laid out as Excel saves one, with shared strings and styles. `after` follows each sheet's rows. */
export function makeWorkbook(
  sheets: Record<string, WorkbookCell[][]>,
  { is1904 = false, after = "" } = {},
): Buffer {
  const strings = new Map<string, number>();
  const formats = new Map<string, number>();
  const indexIn = (known: Map<string, number>, key: string) =>
    known.get(key) ?? known.set(key, known.size).size - 1;
  const escaped = (text: string) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
  const inner = (cell: NonNullable<WorkbookCell>) => {
    if (typeof cell === "string") return `t="s"><v>${indexIn(strings, cell)}</v>`;
    if (typeof cell === "number") return `><v>${cell}</v>`;
    return "xml" in cell ? cell.xml : `s="${indexIn(formats, cell.format) + 1}"><v>${cell.value}</v>`;
  };
  const rowXml = (row: WorkbookCell[], y: number) =>
    `<row r="${y + 1}">${row.map((cell, x) => (cell === null ? "" : `<c r="${String.fromCharCode(65 + x)}${y + 1}" ${inner(cell)}</c>`)).join("")}</row>`;
  const link = (id: string, type: string, target: string) =>
    `<Relationship Id="${id}" Type="${LINKS}/${type}" Target="${target}"/>`;
  const names = Object.keys(sheets);
  const parts = {
    ...Object.fromEntries(
      Object.values(sheets).map((rows, at) => [
        `xl/worksheets/sheet${at}.xml`,
        `<worksheet><sheetData>${rows.map(rowXml).join("")}</sheetData>${after}</worksheet>`,
      ]),
    ),
    "_rels/.rels": `<Relationships>${link("r", "officeDocument", "xl/workbook.xml")}</Relationships>`,
    "xl/workbook.xml": `<workbook xmlns:r="${LINKS}"><workbookPr date1904="${is1904}"/><sheets>${names.map((name, at) => `<sheet name="${escaped(name)}" r:id="r${at}"/>`).join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${names.map((_, at) => link(`r${at}`, "worksheet", `worksheets/sheet${at}.xml`)).join("")}${link("t", "sharedStrings", "sharedStrings.xml")}${link("s", "styles", "/xl/styles.xml")}</Relationships>`,
    "xl/sharedStrings.xml": `<sst>${[...strings.keys()].map((text) => `<si><t>${escaped(text)}</t></si>`).join("")}</sst>`,
    "xl/styles.xml": `<styleSheet><numFmts>${[...formats].map(([code, at]) => `<numFmt numFmtId="${164 + at}" formatCode="${escaped(code)}"/>`).join("")}</numFmts><cellStyleXfs><xf numFmtId="0"/></cellStyleXfs><cellXfs><xf numFmtId="0"/>${[...formats.values()].map((at) => `<xf numFmtId="${164 + at}"/>`).join("")}</cellXfs></styleSheet>`,
  };
  return Buffer.from(
    zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])), {
      level: 1,
    }),
  );
}

/** A small workbook whose directory says that its first sheet unpacks to this size. */
export function withClaimedSize(workbook: Buffer, bytes: number): Buffer {
  const copy = Buffer.from(workbook);
  copy.writeUInt32LE(bytes, copy.indexOf("PK\x01\x02", 0, "latin1") + 24);
  return copy;
}

/** Deflate packs at most 1,032 to 1, so the claim needs some bulk behind it to be believed. */
export function makeZipBomb(): Buffer {
  const after = `<!--${randomBytes(300_000).toString("base64")}-->`;
  return withClaimedSize(makeWorkbook({ A: [["a"]] }, { after }), 250_000_000);
}
