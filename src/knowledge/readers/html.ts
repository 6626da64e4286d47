import { type ChildNode, type Element, isTag, isText } from "domhandler";
import { DomUtils, parseDocument } from "htmlparser2";
import { oneLine } from "../../util/text.js";
import { type Document, webUrl } from "./document.js";
import { isDataTable, writeTable } from "./html-tables.js";
import { Outline } from "./outline.js";

const UNREAD = new Set("script style title template noscript iframe object svg canvas nav select".split(" "));
const UNREAD_ROLES = new Set(["navigation", "search", "menu", "menubar"]);
const BLOCKS = new Set(
  `address article aside blockquote body caption center details dialog div dl fieldset figcaption figure
   footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table td th tr ul`.split(/\s+/),
);
const STRUCK_OUT = new Set(["s", "del", "strike"]);
const LINES = new Set(["br", "dt", "dd"]);
/** Stands for indentation while spaces are still being collapsed. */
const INDENT = "\t";
const PERMALINK_SIGN = /[¶\u200B]/g;
/** Each level indents every line below it again, so deeper lists are flattened. */
const MAX_LIST_DEPTH = 10;
const HEADING = /^h([1-6])$/;

/** Relative links are resolved against `address`, if the page came from one. */
export function readHtml(html: string, address?: string): Document {
  const { children } = parseDocument(html, { recognizeSelfClosing: true });
  const find = (test: (element: Element) => boolean): Element | null => DomUtils.findOne(test, children);
  const titleElement = find(
    ({ name, parent }) => name === "title" && !(parent && isTag(parent) && parent.name === "svg"),
  );
  const title = oneLine(DomUtils.textContent(titleElement ?? []));
  const base = webUrl(find(({ name }) => name === "base")?.attribs.href ?? "", address);

  const outline = new Outline();
  const walker = new Walker(base, 0, outline);
  walker.walk(children);
  walker.endBlock();
  return { ...(title && { title }), sections: outline.finish() };
}

/** Writes nodes as text. With no outline, as inside a cell or a list item, blocks become lines. */
class Walker {
  #text = "";

  constructor(
    private readonly base: string | undefined,
    private readonly depth: number,
    private readonly outline?: Outline,
  ) {}

  walk(nodes: ChildNode[]): void {
    for (const node of nodes) {
      if (isText(node)) this.#text += node.data.replace(/\s+/g, " ");
      else if (isTag(node) && !isUnread(node)) this.#element(node);
    }
  }

  endBlock(): void {
    if (this.outline) this.outline.block(this.#take());
    else this.#text += "\n";
  }

  #element(element: Element): void {
    const { name, children, attribs } = element;
    const level = HEADING.exec(name)?.[1];
    if (level && this.outline) {
      this.endBlock();
      this.outline.heading(Number(level), verbatim(children).replace(PERMALINK_SIGN, ""));
    } else if (name === "pre") {
      this.#block(`\`\`\`\n${verbatim(children).replace(/^\n/, "").trimEnd()}\n\`\`\``);
    } else if (name === "table" && isDataTable(element)) {
      this.#block(writeTable(element, (cell) => this.#textOf(cell.children)));
    } else if (name === "a" && !hasHeading(element)) {
      this.#link(element);
    } else if ((name === "ul" || name === "ol") && this.depth < MAX_LIST_DEPTH && !hasHeading(element)) {
      this.#list(element);
    } else if (name === "img") {
      this.#text += attribs.alt ? ` ${oneLine(attribs.alt)} ` : "";
    } else if (STRUCK_OUT.has(name) && DomUtils.textContent(element).trim()) {
      // Unmarked, an old price would pass for the current one, or run into it.
      this.#text += "~~";
      this.walk(children);
      this.#text += "~~";
    } else if (BLOCKS.has(name)) {
      this.endBlock();
      this.walk(children);
      this.endBlock();
    } else {
      if (LINES.has(name)) this.#text += "\n";
      // Run together, 10<sup>3</sup> would read as 103.
      if (name === "sup" && /^-?\d+$/.test(DomUtils.textContent(element))) this.#text += "^";
      this.walk(children);
    }
  }

  #block(text: string): void {
    this.endBlock();
    if (this.outline) this.outline.block(text);
    else this.#text += `${text.replace(/^ +/gm, (spaces) => INDENT.repeat(Math.ceil(spaces.length / 2)))}\n`;
  }

  #link({ attribs: { href = "" }, children }: Element): void {
    const inner = new Walker(this.base, this.depth + 1);
    inner.walk(children);
    const spaced = inner.#text.replace(/\s+/g, " ");
    const words = spaced.trim();
    const target = linkTarget(href.trim(), this.base);
    const isWorthShowing = target && words && words !== target.replace(/^mailto:|^tel:/, "");
    this.#text += isWorthShowing ? spaced.replace(words, () => `[${words}](${target})`) : spaced;
  }

  #list({ name, attribs, children }: Element): void {
    let number = Number.parseInt(attribs.start ?? "", 10) || 1;
    this.endBlock();
    for (const child of children) {
      const text = this.#textOf([child]).replaceAll("\n", `\n${INDENT}`);
      if (!text) continue;
      if (!isTag(child) || child.name !== "li") this.#text += `${INDENT}${text}\n`;
      else this.#text += `${name === "ol" ? `${number++}.` : "-"} ${text}\n`;
    }
    this.endBlock();
  }

  #textOf(nodes: ChildNode[]): string {
    const inner = new Walker(this.base, this.depth + 1);
    inner.walk(nodes);
    return inner.#tidy();
  }

  #take(): string {
    const text = this.#tidy().replaceAll(INDENT, "  ");
    this.#text = "";
    return text;
  }

  #tidy(): string {
    const lines = this.#text.split("\n").map((line) => line.replace(/ +/g, " ").replace(/^ | $/g, ""));
    return lines.filter((line) => line.trim()).join("\n");
  }
}

function isUnread({ name, attribs }: Element): boolean {
  return (
    UNREAD.has(name) ||
    UNREAD_ROLES.has(attribs.role ?? "") ||
    attribs["aria-hidden"] === "true" ||
    // A closed tab or answer is hidden only until it is clicked.
    ("hidden" in attribs && attribs.hidden !== "until-found" && attribs.role !== "tabpanel") ||
    /display:\s*none/i.test(attribs.style ?? "")
  );
}

function hasHeading({ children }: Element): boolean {
  return DomUtils.existsOne(({ name }) => HEADING.test(name), children);
}

function verbatim(nodes: ChildNode[]): string {
  const texts = nodes.map((node) => {
    if (isText(node)) return node.data;
    if (!isTag(node) || isUnread(node)) return "";
    const text = verbatim(node.children);
    if (node.name === "a" && text.trim() === "#") return "";
    return node.name === "br" || (node.name === "div" && !text.endsWith("\n")) ? `${text}\n` : text;
  });
  return texts.join("");
}

function linkTarget(href: string, base: string | undefined): string | undefined {
  if (!href || href.startsWith("#")) return undefined;
  const isRelative = !URL.canParse(href);
  return webUrl(href, base) ?? (isRelative || /^(mailto|tel):/i.test(href) ? oneLine(href) : undefined);
}
