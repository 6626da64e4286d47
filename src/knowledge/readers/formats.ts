import { posix } from "node:path";
import { MIMEType } from "node:util";
import { webUrl } from "./document.js";

export type Format = "markdown" | "text" | "html" | "csv" | "pdf" | "docx" | "pptx" | "xlsx";

const EXTENSIONS: Record<Format, string> = {
  markdown: "md markdown mdown mdx",
  html: "html htm xhtml",
  csv: "csv tsv",
  pdf: "pdf",
  docx: "docx",
  pptx: "pptx pptm ppsx",
  xlsx: "xlsx xlsm",
  text: `txt text log out rst adoc org tex srt vtt diff patch
    json jsonl ndjson jsonc json5 yaml yml toml ini cfg conf properties xml tf hcl proto graphql sql
    js mjs cjs jsx ts mts cts tsx vue svelte css scss less py rb php pl lua r go rs java kt kts scala gradle
    swift dart c h cc cpp hpp cs fs ex exs erl hs clj sh bash zsh ps1 bat cmd`,
};

const PLAIN_TEXT_NAME = /^(readme|license|changelog|dockerfile|makefile)$|\.log\.[\d-]+$/;

const BY_EXTENSION = new Map(
  Object.entries(EXTENSIONS).flatMap(([format, list]) =>
    list.split(/\s+/).map((extension) => [extension, format as Format] as const),
  ),
);

const BY_MIME_TYPE: [RegExp, Format][] = [
  [/^text\/(x-)?markdown$/, "markdown"],
  [/^(text\/html|application\/xhtml\+xml)$/, "html"],
  [/^text\/(csv|tab-separated-values)$/, "csv"],
  [/^application\/(x-)?pdf$/, "pdf"],
  [/^application\/vnd\.openxmlformats-officedocument\.wordprocessingml\.document$/, "docx"],
  [/^application\/vnd\.openxmlformats-officedocument\.presentationml\.(presentation|slideshow)$/, "pptx"],
  [/^application\/vnd\.openxmlformats-officedocument\.spreadsheetml\.sheet$/, "xlsx"],
  [/^text\/(?!rtf)|^application\/(.+\+|x-)?(json|ndjson|xml|yaml|toml|javascript|sql|sh)$/, "text"],
];

/** A file goes by its extension, as chats mislabel types. A page goes by its type, as `x.md` may be HTML. */
export function formatOf(name: string, mimeType?: string): Format | undefined {
  const essence = parseMimeType(mimeType)?.essence ?? "";
  const typed = BY_MIME_TYPE.find(([pattern]) => pattern.test(essence))?.[1];
  const url = webUrl(name);
  const named = formatOfPath(url ? new URL(url).pathname : name);
  return url ? (typed ?? named) : (named ?? typed);
}

export function charsetOf(mimeType?: string): string | undefined {
  return parseMimeType(mimeType)?.params.get("charset") ?? undefined;
}

function formatOfPath(path: string): Format | undefined {
  const name = posix.basename(path.toLowerCase());
  return PLAIN_TEXT_NAME.test(name) ? "text" : BY_EXTENSION.get(posix.extname(name).slice(1));
}

function parseMimeType(mimeType = ""): MIMEType | undefined {
  try {
    return new MIMEType(mimeType);
  } catch {
    return undefined;
  }
}
