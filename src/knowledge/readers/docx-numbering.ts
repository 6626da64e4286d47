import { numeral } from "./numerals.js";
import { parseXml, type XmlElement } from "./xml-tree.js";

const LEVELS = [0, 1, 2, 3, 4, 5, 6, 7, 8];
const LONGEST_PATTERN = 100;
const NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";

interface List {
  levels: (XmlElement | undefined)[];
  /** By level. Lists with one definition count on from each other. */
  counts: (number | undefined)[];
  /** By level: where this list starts anew, until it has. */
  restarts: (number | undefined)[];
}

const setting = (element: XmlElement | undefined, ...path: string[]): string | undefined =>
  element?.at(...path)?.prefixed("val");

function integer(text: string | undefined): number | undefined {
  return text && /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

const byId = (root: XmlElement, name: string, id: string): Map<string | undefined, XmlElement> =>
  new Map(root.all(name).map((element) => [element.prefixed(id) ?? "", element]));

/** Word stores no paragraph's number, only the rules. This writes each at the start of its paragraph. */
export function withNumbersWritten(document: string, numbering: string, styles: string): string {
  const counter = new Counter(parseXml(numbering), parseXml(styles));
  const pieces: string[] = [];
  let next = 0;
  for (const properties of paragraphPropertiesIn(parseXml(document))) {
    const label = counter.next(properties).replaceAll("&", "&amp;").replaceAll("<", "&lt;").trim();
    if (!label) continue;
    const run = `<r xmlns="${NAMESPACE}"><t xml:space="preserve">${label} </t></r>`;
    pieces.push(document.slice(next, properties.end), run);
    next = properties.end;
  }
  return pieces.join("") + document.slice(next);
}

/** A text box is stored twice, as a choice and a fallback. A paragraph that was deleted or moved away does not count. */
function paragraphPropertiesIn(root: XmlElement): XmlElement[] {
  return root.all("pPr", "Choice").filter((each) => {
    return each.name === "pPr" && !each.at("rPr", "del") && !each.at("rPr", "moveFrom");
  });
}

class Counter {
  readonly #styles: Map<string | undefined, XmlElement>;
  readonly #lists = new Map<string | undefined, List>();

  constructor(numbering: XmlElement, styles: XmlElement) {
    this.#styles = byId(styles, "style", "styleId");
    const definitions = byId(numbering, "abstractNum", "abstractNumId");
    const uses = byId(numbering, "num", "numId");
    const definitionOf = (use?: XmlElement) => definitions.get(setting(use, "abstractNumId"));
    const shared = new Map<XmlElement, List["counts"]>();
    for (const [id, use] of uses) {
      const listStyle = this.#styles.get(setting(definitionOf(use), "numStyleLink"));
      const definition = definitionOf(uses.get(setting(listStyle, "pPr", "numPr", "numId")) ?? use);
      if (!definition) continue;
      const [levels, overrides] = [byId(definition, "lvl", "ilvl"), byId(use, "lvlOverride", "ilvl")];
      const counts = shared.get(definition) ?? [];
      shared.set(definition, counts);
      this.#lists.set(id, {
        counts,
        levels: LEVELS.map((at) => overrides.get(`${at}`)?.at("lvl") ?? levels.get(`${at}`)),
        restarts: LEVELS.map((at) => integer(setting(overrides.get(`${at}`), "startOverride"))),
      });
    }
  }

  /** Counts a paragraph, and gives its label, which is empty if it has no number. */
  next(properties: XmlElement): string {
    const place = this.#placeOf(properties);
    const level = place?.list.levels[place.depth];
    if (!place || !level) return "";
    const { depth, list } = place;
    const { levels, counts, restarts } = list;
    const startOf = (at: number): number => integer(setting(levels[at], "start")) ?? 0;
    for (const at of LEVELS) {
      const count = counts[at];
      if (at <= depth) {
        counts[at] = restarts[at] ?? (count === undefined ? startOf(at) : count + Number(at === depth));
        restarts[at] = undefined;
      } else if (depth < (integer(setting(levels[at], "lvlRestart")) ?? at)) counts[at] = undefined;
    }
    if (setting(level, "numFmt") === "bullet") return "";
    const isLegal = level.at("isLgl") && !/^(0|false|off)$/.test(setting(level, "isLgl") ?? "");
    return (setting(level, "lvlText") ?? "").slice(0, LONGEST_PATTERN).replace(/%([1-9])/g, (_, digit) => {
      const at = Number(digit) - 1;
      return numeral(counts[at] ?? startOf(at), isLegal ? "decimal" : setting(levels[at], "numFmt"));
    });
  }

  /** From the paragraph itself, or else from its style or one that the style is based on. */
  #placeOf(properties: XmlElement): { list: List; depth: number } | undefined {
    const styleIds = new Set([setting(properties, "pStyle")]);
    for (const id of styleIds) styleIds.add(setting(this.#styles.get(id), "basedOn"));
    const sources = [properties, ...[...styleIds].map((id) => this.#styles.get(id)?.at("pPr"))];
    const inherited = (name: string) => sources.map((each) => setting(each, "numPr", name)).find(Boolean);
    const list = this.#lists.get(inherited("numId"));
    if (!list) return undefined;
    const linked = [...styleIds]
      .map((id) => (id ? list.levels.findIndex((level) => setting(level, "pStyle") === id) : -1))
      .find((at) => at !== -1);
    const own = integer(setting(properties, "numPr", "ilvl"));
    return { list, depth: own ?? linked ?? integer(inherited("ilvl")) ?? 0 };
  }
}
