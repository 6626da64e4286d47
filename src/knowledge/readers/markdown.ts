import MarkdownIt from "markdown-it";
import { parseDocument } from "yaml";
import { oneLine } from "../../util/text.js";
import { type Document, webUrl } from "./document.js";
import { withoutEmbeddedCode } from "./noise.js";
import { Outline } from "./outline.js";

const FRONT_MATTER =
  /^\s*---[ \t]*\n(?:\n+(?=[a-z_]+:))?((?:#.*\n)*[\w"'-][^\n:]*:[\s\S]*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/;
/** A paragraph with no key: the dashes were rules around text that begins like "Note: …". */
const PROSE = /\n\n\p{L}[^:\n]*(?:\n|$)/u;

const inlineParser = new MarkdownIt({ html: true });
// Only headings need their inline markup read. Without `html`, none is missed after a line of HTML.
const blockParser = new MarkdownIt().disable("inline");

/** The text stays Markdown, which models read well. */
export function readMarkdown(source: string): Document {
  const found = FRONT_MATTER.exec(source);
  const [frontMatter = "", yaml = ""] = found && !PROSE.test(found[0]) ? found : [];
  const body = withoutEmbeddedCode(source.slice(frontMatter.length));
  const lines = body.split("\n");
  const tokens = blockParser.parse(body, {});
  const outline = new Outline();

  let next = 0;
  for (const [index, { type, tag, level, map }] of tokens.entries()) {
    if (type !== "heading_open" || level > 0 || !map) continue;
    outline.block(lines.slice(next, map[0]).join("\n"));
    outline.heading(Number(tag.slice(1)), plainWords(tokens[index + 1]?.content ?? ""));
    next = map[1];
  }
  outline.block(lines.slice(next).join("\n"));

  const title = field(yaml, "title");
  const url = webUrl(field(yaml, "url"));
  return { ...(title && { title }), ...(url && { url }), sections: outline.finish() };
}

/** Each field is read alone, so that a slip elsewhere in the front matter costs nothing. */
function field(yaml: string, key: string): string {
  const [, written] = new RegExp(`^["']?${key}["']?[ \\t]*:(.*(?:\\n[ \\t].*)*)`, "im").exec(yaml) ?? [];
  if (!written) return "";
  const parsed = parseDocument(`value: ${written}`, { schema: "failsafe" });
  const value = parsed.get("value");
  return oneLine(parsed.errors.length === 0 && typeof value === "string" ? value : written);
}

function plainWords(markdown: string): string {
  const tokens = inlineParser.parseInline(markdown.replace(/\{#[\w-]+\}$/, ""), {})[0]?.children ?? [];
  return tokens
    .filter(({ type }) => type !== "html_inline")
    .map(({ type, content }) => (type.endsWith("break") ? " " : content))
    .join("");
}
