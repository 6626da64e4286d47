import { mapMarkdown } from "../../util/markdown/regions.js";
import { tablesToText } from "../../util/markdown/tables.js";
import { oneLine } from "../../util/text.js";

const FENCE = "```";
const OPENING_FENCE = /^([ \t>]*(?:[-*+] +|\d+[.)] +)?)(`{3,}|~{3,}) *([^`\s]*)[^`]*$/;
const INDENT = /^(?: {4}|\t)/;
const LINK = /\[([^[\]\n]+)\]\((?:<(https?:[^\s<>]+)>|(https?:[^\s()<>]+))\)/g;

/** Rewrites GitHub-flavoured Markdown wherever Discord would show it raw, or read it differently. */
export function toDiscordMarkdown(markdown: string): string {
  return mapMarkdown(tablesToText(markdown), { prose: rewriteProse, code: rewriteCode });
}

/** Plain text on one line, with no marks, links or mentions. It must not begin a line. */
export function escapeText(text: string): string {
  return oneLine(text).replace(/[\\*_~`|<[]|:(?=\/\/)/g, "\\$&");
}

function rewriteProse(text: string): string {
  return text
    .replace(/^#{4,6} /gm, "### ")
    .replace(/!(\[[^[\]\n]+\]\(https?:)/g, "$1")
    .replace(LINK, rewriteLink)
    .replace(
      /^( *[-*] )\[([ xX])\] /gm,
      (_, bullet: string, mark: string) => `${bullet}${mark === " " ? "☐" : "☑"} `,
    )
    .replaceAll("||", "\\|\\|")
    .replaceAll(FENCE, "\\`\\`\\`");
}

/** Discord shows a link raw if its label holds an address. */
function rewriteLink(link: string, label: string, bracketed?: string, bare?: string): string {
  if (!/https?:\/\//.test(label)) return link;
  const url = bracketed ?? bare;
  return label === url ? `<${url}>` : `${label} (<${url}>)`;
}

/** Discord knows only closed fences of three backticks, and ends one at the next three, wherever they are. */
function rewriteCode(code: string): string {
  const [first = "", ...rest] = code.split(/\r?\n/);
  const [, margin, marker, language = ""] = OPENING_FENCE.exec(first) ?? [];
  if (margin === undefined || !marker) {
    const unindented = [first, ...rest].map((line) => line.replace(INDENT, ""));
    return INDENT.test(first) ? fenced(unindented, "", "") : code;
  }
  const closing = new RegExp(`^[ \\t>]*${marker}+\\s*$`);
  return fenced(closing.test(rest.at(-1) ?? "") ? rest.slice(0, -1) : rest, margin, language);
}

function fenced(body: string[], margin: string, language: string): string {
  return [
    `${margin}${FENCE}${language}`,
    ...body.map((line) => line.replace(/``(?=`)/g, "``\u200b")),
    `${margin.replace(/[^\t>]/g, " ")}${FENCE}`,
  ].join("\n");
}
