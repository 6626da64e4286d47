import { convert, type FormatCallback, type FormatOptions, type SelectorDefinition } from "html-to-text";
import { oneLine } from "../../util/text.js";
import { type Document, trimLines, webUrl } from "./document.js";
import { depthIn, inside, textOf } from "./html-nodes.js";
import { formatTable } from "./html-tables.js";
import { Outline } from "./outline.js";

/** Each level indents every line below it again, so deeper lists are flattened. */
const MAX_LIST_DEPTH = 10;
/** Stands on both sides of a heading in the converted text. No document holds this character. */
const MARK = "\0";
const LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };
const PARAGRAPH = { leadingLineBreaks: 2, trailingLineBreaks: 2 };

const select = (selectors: string, format: string, options: FormatOptions = {}): SelectorDefinition[] =>
  selectors.split(/,\s+/).map((selector) => ({ selector, format, options }));

const SELECTORS = [
  ...select("address, blockquote, center, details, dialog, div, dl, fieldset, figure, hr", "block"),
  ...select("caption, figcaption, summary, td, th, tr", "block"),
  ...select("dd, dt, li", "block", LINE),
  ...select("h1, h2, h3, h4, h5, h6", "markedHeading"),
  ...select("ol", "list"),
  ...select("ul", "list", { itemPrefix: "- " }),
  ...select("a", "link", { linkBrackets: ["(", ")"], hideLinkHrefIfSameAsText: true }),
  ...select("del, s, strike", "struckOut", { prefix: "~~", suffix: "~~" }),
  ...["base", "img", "pre", "sup", "table", "title"].flatMap((name) => select(name, name)),
  ...select(
    `canvas, iframe, nav, noscript, object, select, svg, template, [role=navigation], [role=search], [role=menu],
     [role=menubar], [hidden], [aria-hidden=true], [style*="display:none"i], [style*="display: none"i]`,
    "skip",
  ),
  // A closed tab or answer is hidden only until it is clicked.
  ...select("[hidden=until-found], [hidden][role=tabpanel]", "block"),
];

const FORMATTERS: Record<string, FormatCallback> = {
  table: formatTable,
  img: ({ attribs }, _walk, builder) => builder.addInline(attribs.alt ? ` ${attribs.alt} ` : ""),
  markedHeading({ name, children }, walk, builder) {
    builder.openBlock();
    walk(children, builder);
    builder.closeBlock({ blockTransform: (text) => MARK + name + text.replaceAll(MARK, "") + MARK });
  },
  pre({ children }, walk, builder) {
    builder.openBlock({ ...PARAGRAPH, isPre: true });
    walk(children, builder);
    builder.closeBlock({ ...PARAGRAPH, blockTransform: (text) => `\`\`\`\n${trimLines(text)}\n\`\`\`` });
  },
  list(list, walk, builder, options) {
    const isLayout = depthIn(list, /^[ou]l$/) >= MAX_LIST_DEPTH || inside(list, /^h[1-6]$/).length > 0;
    const format = isLayout ? "block" : list.name === "ol" ? "orderedList" : "unorderedList";
    builder.options.formatters[format]?.(list, walk, builder, isLayout ? LINE : options);
  },
  // Unmarked, an old price would pass for the current one, or run into it.
  struckOut(element, walk, builder, options) {
    const format = textOf(element).trim() ? "inlineSurround" : "inline";
    builder.options.formatters[format]?.(element, walk, builder, options);
  },
  // Run together, 10<sup>3</sup> would read as 103.
  sup(element, walk, builder) {
    if (/^-?\d+$/.test(textOf(element))) builder.addInline("^");
    walk(element.children, builder);
  },
};

/** Relative links are resolved against `address`, if the page came from one. */
export function readHtml(html: string, address?: string): Document {
  let [title, base] = ["", address];
  const text = convert(html, {
    wordwrap: false,
    whitespaceCharacters: " \t\r\n\f\u200B\u00A0",
    baseElements: { selectors: [] },
    limits: { maxInputLength: Number.POSITIVE_INFINITY },
    selectors: SELECTORS,
    formatters: {
      ...FORMATTERS,
      title: (element) => (title ||= oneLine(textOf(element))),
      base: ({ attribs }) => (base = webUrl(attribs.href ?? "", address)),
      link(link, walk, builder, options) {
        const words = textOf(link).trim();
        if (words === "#" || words === "¶") return;
        const isPlain = !words || depthIn(link, /^(h[1-6]|pre)$/) > 0;
        const pathRewrite = (): string => (isPlain ? "" : linkTarget(link.attribs.href.trim(), base));
        builder.options.formatters.anchor?.(link, walk, builder, { ...options, pathRewrite });
      },
    },
  });

  const outline = new Outline();
  for (const [index, piece] of text.split(MARK).entries()) {
    if (index % 2) outline.heading(Number(piece[1]), piece.slice(2));
    // What is skipped leaves its bullet and its line breaks behind.
    else outline.block(piece.replace(/^ *- +$\n?/gm, "").replace(/\n{3,}/g, "\n\n"));
  }
  return { ...(title && { title }), sections: outline.finish() };
}

function linkTarget(href: string, base: string | undefined): string {
  const isShown = !URL.canParse(href) || /^(mailto|tel):/i.test(href);
  return webUrl(href, base) ?? (isShown ? href.replace(/^mailto:/i, "") : "");
}
