import {
  type APIActionRowComponent,
  type APIAllowedMentions,
  type APIComponentInMessageActionRow,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from "discord.js";
import {
  type Card,
  type Content,
  type Control,
  MAX_CHOICE_BUTTONS,
  type Prose,
  type TextFile,
} from "../../ports/content.js";
import { splitMarkdown } from "../../util/markdown/split.js";
import { headOf } from "../../util/text.js";
import { checklistText } from "./checklist.js";
import { toDiscordMarkdown } from "./dialect.js";
import type { Directory } from "./directory.js";
import { Pings } from "./pings.js";

const MAX_CONTENT_LENGTH = 2000;
const MAX_SELECT_OPTIONS = 25;
/** Discord has no message metadata, so cards and notices are told from answers by this invisible ending. */
const MARK = " \u200b";
const ROOM = MAX_CONTENT_LENGTH - MARK.length;
const BUTTON_STYLES = { primary: ButtonStyle.Primary, danger: ButtonStyle.Danger } as const;

type Row = APIActionRowComponent<APIComponentInMessageActionRow>;

/** Every field of the body is always there, as an edit keeps a missing one and pings by default. */
export interface Part {
  content: string;
  components: Row[];
  allowed_mentions: APIAllowedMentions;
  flags: MessageFlags;
  /** Uploaded beside the body. */
  file?: Pick<TextFile, "name" | "text">;
}

export function render(content: Content, directory: Directory): Part[] {
  switch (content.kind) {
    case "text":
    case "notice":
      return renderProse(content, new Pings(content.notify, directory));
    case "plan":
      return [noticePart(checklistText(content, ROOM))];
    case "file":
      return renderFile(content);
    default:
      return renderCard(content, new Pings(content.notify, directory));
  }
}

function renderProse({ kind, markdown }: Prose, pings: Pings): Part[] {
  const texts = split(markdown);
  const mentions = split(pings.missingFrom(markdown));
  if (kind === "notice") return markedParts([...texts, ...mentions], pings);
  // Only the last text is packed, so that those before it stay as they are while an answer grows.
  const ending = pack([...texts.splice(-1), ...mentions]);
  return orEllipsis([...texts, ...ending]).map((text) => ({
    ...answerPart(text),
    allowed_mentions: pings.allowedIn(text),
  }));
}

function renderFile({ name, text, markdown }: TextFile): Part[] {
  const captions = split(markdown);
  const last = captions.pop() ?? "";
  return [...captions.map(answerPart), { ...answerPart(last), file: { name, text } }];
}

function answerPart(text: string): Part {
  return partOf(text.endsWith(MARK) ? text.slice(0, -1) : text);
}

export function renderNotice(markdown: string): Part[] {
  return orEllipsis(split(markdown)).map(noticePart);
}

export function noticePart(text: string): Part {
  return partOf(text + MARK);
}

export function isCardOrNotice({ content }: { content: string }): boolean {
  return content.endsWith(MARK);
}

/** Links get no previews: to make one, Discord would fetch whatever address a model was led to write. */
function partOf(content: string): Part {
  return { content, components: [], allowed_mentions: { parse: [] }, flags: MessageFlags.SuppressEmbeds };
}

function split(markdown: string): string[] {
  return splitMarkdown(toDiscordMarkdown(markdown), ROOM);
}

/** Discord refuses an empty message. */
function orEllipsis(texts: string[]): string[] {
  return texts.length > 0 ? texts : ["…"];
}

function renderCard(card: Card, pings: Pings): Part[] {
  const blocks = [
    ...split(card.markdown),
    ...(card.readable === undefined ? codeBlocks(card.details ?? "") : split(card.readable)),
    ...split([card.footer, pings.missingFrom("")].join("\n").trim()),
  ];
  return markedParts(blocks, pings).map((part, index, all) =>
    index === all.length - 1 ? { ...part, components: rowsOf(card) } : part,
  );
}

function markedParts(blocks: string[], pings: Pings): Part[] {
  return orEllipsis(pack(blocks)).map((text) => ({
    ...noticePart(text),
    allowed_mentions: pings.allowedIn(text),
  }));
}

/** Cuts at line ends where it can, and changes nothing. */
function codeBlocks(details: string): string[] {
  const fenced = (text: string): string => `\`\`\`\n${text}\n\`\`\``;
  const room = ROOM - fenced("").length;
  const blocks: string[] = [];
  let rest = details;
  while (rest.length > room) {
    const lineEnd = rest.lastIndexOf("\n", room);
    const head = lineEnd > room / 2 ? rest.slice(0, lineEnd) : headOf(rest, room);
    blocks.push(fenced(head));
    rest = rest.slice(head.length).replace(/^\n/, "");
  }
  return rest ? [...blocks, fenced(rest)] : blocks;
}

function pack(blocks: string[]): string[] {
  const texts: string[] = [];
  for (const block of blocks) {
    const last = texts.at(-1);
    // A code block brings its own margin.
    const joined =
      last && `${last}${last.endsWith("```") || block.startsWith("```") ? "\n" : "\n\n"}${block}`;
    if (joined && joined.length <= ROOM) texts[texts.length - 1] = joined;
    else texts.push(block);
  }
  return texts;
}

function rowsOf({ choices, controls }: Card): Row[] {
  const choiceRows = choices.length <= MAX_CHOICE_BUTTONS ? [choices.map(buttonFor)] : selectRows(choices);
  return [...choiceRows, controls.map(buttonFor)]
    .filter((components) => components.length > 0)
    .map((components) => ({ type: ComponentType.ActionRow, components }));
}

function buttonFor({ id, label, style }: Control): APIComponentInMessageActionRow {
  return {
    type: ComponentType.Button,
    custom_id: id,
    label,
    style: style ? BUTTON_STYLES[style] : ButtonStyle.Secondary,
  };
}

function selectRows(choices: Control[]): APIComponentInMessageActionRow[][] {
  const rows: APIComponentInMessageActionRow[][] = [];
  for (let start = 0; start < choices.length; start += MAX_SELECT_OPTIONS) {
    const options = choices
      .slice(start, start + MAX_SELECT_OPTIONS)
      .map(({ id, label }) => ({ label, value: id }));
    const placeholder =
      options.length === choices.length
        ? "Choose…"
        : `Choose from ${start + 1} to ${start + options.length}…`;
    rows.push([{ type: ComponentType.StringSelect, custom_id: `choices:${start}`, placeholder, options }]);
  }
  return rows;
}
