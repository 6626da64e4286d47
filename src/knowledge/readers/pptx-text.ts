import { numeral } from "./numerals.js";
import { writeRows } from "./rows.js";
import type { XmlElement } from "./xml-tree.js";

const DEEPEST = 8;
const NUMERALS: Record<string, string> = {
  alphaLc: "lowerLetter",
  alphaUc: "upperLetter",
  romanLc: "lowerRoman",
  romanUc: "upperRoman",
};

const isOn = (flag = ""): boolean => flag === "1" || flag === "true";

/** A line for each paragraph, with its indent and its number. */
export function paragraphsOf(body: XmlElement): string {
  const counts: number[] = [];
  const lines = body.all("p").flatMap((paragraph) => {
    const text = paragraph.children.map(runText).join("").trim().normalize("NFC");
    if (!text) return [];
    const depth = Math.min(
      Math.max(Number.parseInt(paragraph.at("pPr")?.attributes.lvl ?? "", 10) || 0, 0),
      DEEPEST,
    );
    const numbering = paragraph.at("pPr", "buAutoNum")?.attributes;
    const before = counts[depth];
    counts.length = depth;
    if (!numbering) return "  ".repeat(depth) + text;
    const count = before === undefined ? Number.parseInt(numbering.startAt ?? "", 10) || 1 : before + 1;
    counts[depth] = count;
    return `${"  ".repeat(depth)}${numeral(count, NUMERALS[numbering.type?.slice(0, 7) ?? ""])}. ${text}`;
  });
  return lines.join("\n");
}

/** Marked as in HTML: an old price must not pass for the current one, nor 10³ for 103. */
function runText(run: XmlElement): string {
  if (run.name === "br") return "\n";
  const text = run
    .all("t")
    .map((each) => each.text)
    .join("");
  const { strike = "noStrike", baseline } = run.at("rPr")?.attributes ?? {};
  if (strike !== "noStrike" && text.trim()) return `~~${text}~~`;
  return Number.parseInt(baseline ?? "", 10) > 0 && /^-?\d+$/.test(text) ? `^${text}` : text;
}

/** A merged cell is repeated in each place that it covers. */
export function tableText(table: XmlElement): string {
  const rows: string[][] = [];
  for (const row of table.all("tr")) {
    const cells: string[] = [];
    for (const cell of row.all("tc")) {
      const { hMerge, vMerge } = cell.attributes;
      const merged = isOn(vMerge) ? rows.at(-1)?.[cells.length] : isOn(hMerge) ? cells.at(-1) : undefined;
      cells.push(merged ?? paragraphsOf(cell));
    }
    rows.push(cells);
  }
  return isOn(table.at("tblPr")?.attributes.firstRow) ? writeRows(rows.slice(1), rows[0]) : writeRows(rows);
}

/** Its titles, and a line for each series with the values that the chart has stored. */
export function chartText(chart: XmlElement): string {
  const pointsOf = (source: XmlElement | undefined): Map<string | undefined, string> => {
    const points = (source?.all("lvl")[0] ?? source)?.all("pt") ?? [];
    return new Map(points.map((point) => [point.attributes.idx, point.at("v")?.text ?? ""]));
  };
  const series = chart.all("ser").map((each) => {
    const labels = pointsOf(each.at("cat") ?? each.at("xVal"));
    const values = pointsOf(each.at("val") ?? each.at("yVal"));
    const name = each.at("tx")?.all("v")[0]?.text ?? "";
    return writeRows(
      [[name, ...values.values()]],
      ["", ...[...values.keys()].map((at) => labels.get(at) ?? "")],
    );
  });
  return [...chart.all("title").map(paragraphsOf), ...series].filter(Boolean).join("\n");
}
