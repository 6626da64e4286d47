import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { ROOT } from "../../scripts/prepare.js";

export interface Block {
  language: string;
  text: string;
  /** The file that it belongs in, if the paragraph before it ends like this: `tools/refund.ts`: */
  path?: string;
}

const within = (folder: string, recursive = false) =>
  readdirSync(join(ROOT, folder), { recursive }).map((name) => `${folder}/${name}`);

export const PAGES = [
  "README.md",
  ...within("docs", true).filter((path) => path.endsWith(".md")),
  ...within("examples")
    .map((folder) => `${folder}/README.md`)
    .filter((path) => existsSync(join(ROOT, path))),
];

export const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

const tokensOf = (page: string) => new MarkdownIt().parse(read(page), {});

export const blocksOf = (page: string): Block[] =>
  tokensOf(page).flatMap(({ type, info, content }, index, tokens) => {
    if (type !== "fence") return [];
    return {
      language: info,
      text: content,
      path: /`([\w/-]+\.[\w.]+)`:$/.exec(tokens[index - 2].content)?.[1],
    };
  });

export const linksOf = (page: string) =>
  tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .map((link) => decodeURI(String(link)));

/** As GitHub makes them. */
export function anchorsOf(page: string) {
  const slugs = tokensOf(page)
    .filter((_token, index, tokens) => tokens[index - 1]?.type === "heading_open")
    .map(({ children }) => children?.map(({ content }) => content).join("") ?? "")
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}
