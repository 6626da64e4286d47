import { isDeepStrictEqual } from "node:util";
import type { RichTextBlock, RichTextBlockElement, RichTextElement, RichTextText } from "@slack/types";
import MarkdownIt from "markdown-it";
import { findBlocks } from "../../util/markdown/blocks.js";
import { NAMING_TOKEN, withoutBreaks } from "./escape.js";

type Style = NonNullable<RichTextText["style"]>;

const STYLES: Record<string, "bold" | "italic" | "strike"> = { strong: "bold", em: "italic", s: "strike" };

const parser = new MarkdownIt({ linkify: true });
// Otherwise a file name such as `notes.md` would be an address.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** Defused Markdown as one block, however many headings and rows it has. List and quote marks stay as text. */
export function richTextOf(markdown: string): RichTextBlock {
  const elements: RichTextBlockElement[] = [];
  let done = 0;
  for (const block of findBlocks(markdown)) {
    if (block.kind !== "fence" && block.kind !== "indented") continue;
    const lines = markdown.slice(block.start, block.end).split("\n");
    const code = block.kind === "fence" ? lines.slice(1, block.closed ? -1 : undefined) : lines;
    const text = withoutBreaks(code.join("\n"));
    elements.push(...sectionOf(markdown.slice(done, block.start)));
    if (text) elements.push(preformatted(text));
    done = block.end;
  }
  elements.push(...sectionOf(markdown.slice(done)));
  // Slack refuses an empty block.
  return { type: "rich_text", elements: elements.length > 0 ? elements : sectionOf("…") };
}

/** Slack parses nothing in rich text, so this needs no escaping. */
export function preformatted(text: string): RichTextBlockElement {
  return { type: "rich_text_preformatted", elements: [{ type: "text", text }] };
}

function sectionOf(prose: string): RichTextBlockElement[] {
  const elements: RichTextElement[] = [];
  const leaves = prose
    .trim()
    .split("\n")
    .flatMap((line, index) => [textOf(index > 0 ? "\n" : ""), ...leavesIn(line)]);
  for (const leaf of leaves) {
    const last = elements.at(-1);
    if (leaf.type === "text" && last?.type === "text" && isDeepStrictEqual(leaf.style, last.style)) {
      last.text += leaf.text;
    } else if (leaf.type !== "text" || leaf.text) {
      elements.push(leaf);
    }
  }
  return elements.length > 0 ? [{ type: "rich_text_section", elements }] : [];
}

function* leavesIn(line: string): Generator<RichTextElement> {
  const heading = /^#{1,6} +(.*)/.exec(line)?.[1];
  const style: Style = heading ? { bold: true } : {};
  let url = "";
  for (const token of parser.parseInline(heading ?? line, {})[0]?.children ?? []) {
    const { type, tag, nesting, content } = token;
    const mark = STYLES[tag];
    if (mark && nesting > 0) style[mark] = true;
    else if (mark) delete style[mark];
    else if (tag === "a") url = String(token.attrGet("href") ?? "");
    else if (content) {
      const target = String(token.attrGet("src") ?? url);
      if (/^https?:/.test(target) && URL.canParse(target)) yield { type: "link", url: target, text: content };
      else if (type === "code_inline") yield textOf(content, { ...style, code: true });
      else yield* wordsOf(content, style);
    }
  }
}

function textOf(text: string, style: Style = {}): RichTextText {
  return {
    type: "text",
    text: withoutBreaks(text),
    ...(Object.keys(style).length > 0 && { style: { ...style } }),
  };
}

function wordsOf(text: string, style: Style): RichTextElement[] {
  return text.split(NAMING_TOKEN).map((piece, index) => {
    if (index % 2 === 0) return textOf(piece, style);
    const id = piece.slice(2, -1);
    return piece.startsWith("<@") ? { type: "user", user_id: id } : { type: "channel", channel_id: id };
  });
}
