import { blankCode } from "../../util/markdown/regions.js";
import { type Document, trimLines } from "./document.js";

// `x{60}x*` is written for `x{60,}`, which overflows the stack on a run of megabytes.
const LINE = "[A-Za-z0-9+/]{60}[A-Za-z0-9+/]*";
const LAST_LINE = String.raw`(?:\n[A-Za-z0-9+/]{0,80}(?:={1,2}(?!=)|(?=[)"'>])))?`;
const DATA_URI = new RegExp(
  String.raw`data:[\w.+/-]{0,100}(?:;[\w=.+-]{1,40}){0,3}(?:;base64,\s?[\w+/%=-]{40}[\w+/%=-]*` +
    String.raw`(?:\n${LINE}={0,2})*${LAST_LINE}|,%3C[^\s")]*)`,
  "gi",
);
const EMPTIED_PICTURE =
  /!\[([^[\]\n]{0,300})\]\(<?data:…>?(?: "[^"\n]{0,300}")?\)|^\[[^[\]\n]{1,100}\]: <?data:…>?$/gm;
const BASE64 = new RegExp(String.raw`(?<![A-Za-z0-9+/])${LINE}(?:\n${LINE})*={0,2}${LAST_LINE}`, "g");
/** A key, a token or a hash is shorter, and may be what someone looks for. */
const SHORTEST_NOISE = 1000;
/** Lists of hashes, genes and long numbers lack one of these. */
const SIGNS_OF_BASE64 = [/[a-z]/, /[A-Z]/, /\d/, /[+/]/];
const CODE_TAG = /^ {0,3}<(svg|style|script)(?=[\s>])|<\/(svg|style|script)>/gim;

/** Leaves out encoded data, which nobody can read and which would fill many passages. */
export function withoutNoise(document: Document): Document {
  const sections = document.sections.flatMap((section) => {
    const text = withoutEncodedData(section.text);
    if (text === section.text) return section;
    const rest = trimLines(text) || section.headings.at(-1);
    return rest ? { ...section, text: rest } : [];
  });
  return { ...document, sections };
}

function withoutEncodedData(text: string): string {
  const isNoise = (run: string) =>
    run.length >= SHORTEST_NOISE && SIGNS_OF_BASE64.every((sign) => sign.test(run));
  return text
    .replace(DATA_URI, "data:…")
    .replace(EMPTIED_PICTURE, "$1")
    .replace(BASE64, (run) => (isNoise(run) ? "[encoded data]" : run));
}

/** Drops drawings, styles and scripts that begin a line of Markdown. One that is shown as code stays. */
export function withoutEmbeddedCode(markdown: string): string {
  if (!/<\/(svg|style|script)>/i.test(markdown)) return markdown;
  const kept: string[] = [];
  let next = 0;
  let open: { name: string; index: number } | undefined;
  for (const { 0: tag, 1: opens, 2: closes, index } of blankCode(markdown).matchAll(CODE_TAG)) {
    if (opens) open ??= { name: opens.toLowerCase(), index };
    else if (open && open.name === closes?.toLowerCase()) {
      kept.push(markdown.slice(next, open.index));
      [next, open] = [index + tag.length, undefined];
    }
  }
  return kept.join("") + markdown.slice(next);
}
