import type { Button, KnownBlock, PlainTextElement, SectionBlock, StaticSelect } from "@slack/types";
import {
  type Card,
  type Checklist,
  type Content,
  type Control,
  MAX_CHOICE_BUTTONS,
  type Prose,
  type TextFile,
} from "../../ports/content.js";
import { splitMarkdown } from "../../util/markdown/split.js";
import { tablesToText } from "../../util/markdown/tables.js";
import { headOf } from "../../util/text.js";
import { checklistBlock } from "./checklist.js";
import { asWireText, defuse, inertMention, inertText } from "./escape.js";
import { isGroup, isUser } from "./ids.js";
import { quietBlock } from "./notices.js";
import { preformatted, richTextOf } from "./rich-text.js";
import { escapeWireText } from "./wire-text.js";

export interface SlackPart {
  kind: Content["kind"];
  /** What notifications and screen readers show. */
  text: string;
  blocks: KnownBlock[];
  /** Stands in for `blocks` if Slack refuses those. */
  fallback?: KnownBlock[];
  /** To be uploaded, with `blocks` as its caption. */
  file?: SlackFileBody;
}

export type SlackFileBody = Pick<TextFile, "name" | "text" | "binary">;

/** Slack's limit for a message's Markdown is 12,000, and streams fail a little short of that. */
const MESSAGE_LENGTH = 11_000;
const SECTION_LENGTH = 3000;
const SUMMARY_LENGTH = 300;
/** Room kept for any footer, so that votes and decisions do not move a card's text between messages. */
const FOOTER_LENGTH = 2000;
const MENTIONS_PER_SECTION = 100;

/** A block, and how much of a message it takes up. */
type Piece = [block: KnownBlock, length: number];

export function render(content: Content, groupName: (id: string) => string): SlackPart[] {
  switch (content.kind) {
    case "text":
      return renderProse(content);
    case "notice":
      return renderProse(content).map(quietly);
    case "question":
    case "approval":
      return renderCard(content, groupName);
    case "plan":
      return [renderChecklist(content)];
    case "file":
      return renderFile(content);
  }
}

export function renderProse({ kind, markdown, notify = [] }: Prose): SlackPart[] {
  return textsOf(markdown).map((text, index, texts) => ({
    kind,
    text: summaryOf(text),
    blocks: [{ type: "markdown", text }, ...(index === texts.length - 1 ? mentionsOf(notify) : [])],
  }));
}

/** A notice that pings someone is meant to be seen, and stays as it is. */
function quietly(part: SlackPart): SlackPart {
  const markdown = markdownOf(part);
  const block = markdown && quietBlock(markdown);
  return block ? { ...part, blocks: [block], fallback: part.blocks } : part;
}

function renderChecklist(checklist: Checklist): SlackPart {
  const text = defuse(checklist.markdown).trim();
  const ending: KnownBlock[] = text ? [{ type: "markdown", text }] : [];
  return {
    kind: "plan",
    text: escapeWireText(inertText(checklist.title)),
    blocks: [checklistBlock(checklist), ...ending],
  };
}

function renderFile({ name, text, binary, markdown }: TextFile): SlackPart[] {
  // Slack refuses an empty file.
  if ((binary?.bytes ?? text).length === 0)
    return renderProse({ kind: "text", markdown: `${markdown}\n\n\`${name}\` is empty.` });
  return renderProse({ kind: "text", markdown: markdown.trim() || `\`${name}\`` }).map(
    (part, index, parts) =>
      index === parts.length - 1 ? { ...part, kind: "file", file: { name, text, binary } } : part,
  );
}

function renderCard(content: Card, groupName: (id: string) => string): SlackPart[] {
  const { kind } = content;
  const texts = textsOf([content.markdown, content.readable].filter(Boolean).join("\n\n"));
  const messages = pack([
    ...texts.map((text): Piece => [{ type: "markdown", text }, text.length]),
    ...cutVerbatim(content.readable === undefined ? (content.details ?? "") : "").map(
      (text): Piece => [{ type: "rich_text", elements: [preformatted(text)] }, text.length],
    ),
    ...footerOf(content, groupName),
  ]);
  messages.at(-1)?.push(...mentionsOf(content.notify), ...actionsOf(content));
  const text = content.title ? escapeWireText(inertText(content.title)) : summaryOf(texts[0] ?? "");
  return messages.map((blocks) => ({ kind, text, blocks }));
}

function textsOf(markdown: string): string[] {
  const texts = splitMarkdown(defuse(markdown), MESSAGE_LENGTH);
  // Slack refuses an empty message.
  return texts.length > 0 ? texts : ["…"];
}

/** The Markdown of a part that holds nothing else, and so can be streamed. */
export function markdownOf({ blocks: [block, ...others] }: SlackPart): string | undefined {
  return block?.type === "markdown" && others.length === 0 ? block.text : undefined;
}

/**
 * The same words for when Slack will not take the blocks. They are rich text, since Slack lets
 * nothing else replace a message that holds only that, as a preview does.
 */
export function plainBlocks({ blocks, fallback = blocks }: SlackPart): KnownBlock[] {
  return fallback.map((block) => {
    if (block.type !== "markdown") return block;
    const withoutTables = tablesToText(block.text);
    return richTextOf(withoutTables.length <= MESSAGE_LENGTH ? withoutTables : block.text);
  });
}

function summaryOf(defused: string): string {
  const start = defused.trimStart();
  return asWireText(start.length > SUMMARY_LENGTH ? `${headOf(start, SUMMARY_LENGTH)}…` : start);
}

function pack(pieces: Piece[]): KnownBlock[][] {
  const messages: KnownBlock[][] = [];
  let room = 0;
  for (const [block, length] of pieces) {
    if (length > room) {
      messages.push([]);
      room = MESSAGE_LENGTH;
    }
    messages.at(-1)?.push(block);
    room -= length;
  }
  return messages;
}

/** Cuts after a line where it can, and drops nothing. */
export function cutVerbatim(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest !== ""; ) {
    const head = headOf(rest, SECTION_LENGTH);
    const lineEnd = head.lastIndexOf("\n") + 1;
    const piece = rest.length > SECTION_LENGTH && lineEnd > head.length / 2 ? head.slice(0, lineEnd) : head;
    pieces.push(piece);
    rest = rest.slice(piece.length);
  }
  return pieces;
}

function footerOf({ footer }: Card, groupName: (id: string) => string): Piece[] {
  const named = footer.replace(/<@&?(\w+)>/g, (_token, id: string) =>
    isUser(id) ? `<@${id}>` : inertMention(isGroup(id) ? groupName(id) : id),
  );
  return splitMarkdown(defuse(named), MESSAGE_LENGTH).map((text) => [
    { type: "markdown", text },
    Math.max(text.length, FOOTER_LENGTH),
  ]);
}

function mentionsOf(notify: string[]): KnownBlock[] {
  const tokens = notify.flatMap((id) => (isUser(id) ? `<@${id}>` : isGroup(id) ? `<!subteam^${id}>` : []));
  const blocks: KnownBlock[] = [];
  while (tokens.length > 0) blocks.push(section(tokens.splice(0, MENTIONS_PER_SECTION).join(" ")));
  return blocks;
}

/** Without `verbatim`, Slack makes mentions of bare names. */
function section(text: string): SectionBlock {
  return { type: "section", text: { type: "mrkdwn", text, verbatim: true } };
}

function actionsOf({ choices, controls }: Card): KnownBlock[] {
  const elements = [
    ...(choices.length > MAX_CHOICE_BUTTONS ? [select(choices)] : choices.map(button)),
    ...controls.map(button),
  ];
  return elements.length > 0 ? [{ type: "actions", elements }] : [];
}

function button({ id, label, style }: Control): Button {
  return { type: "button", action_id: id, text: plainText(label), ...(style && { style }) };
}

function select(choices: Control[]): StaticSelect {
  return {
    type: "static_select",
    action_id: "errand_choice",
    placeholder: plainText("Choose one"),
    options: choices.map(({ id, label }) => ({ value: id, text: plainText(label) })),
  };
}

export function plainText(text: string): PlainTextElement {
  return { type: "plain_text", text, emoji: false };
}
