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
import { approvalMark, MARK, MAX_MARK_LENGTH } from "./marks.js";
import { Pings } from "./pings.js";

const MAX_CONTENT_LENGTH = 2000;
const MAX_SELECT_OPTIONS = 25;
const ROOM = MAX_CONTENT_LENGTH - MAX_MARK_LENGTH;
/** Room kept for a footer, so that votes and outcomes neither add a message to a card nor take one away. */
const FOOTER_LENGTH = 800;
const BUTTON_STYLES = { primary: ButtonStyle.Primary, danger: ButtonStyle.Danger } as const;

type Row = APIActionRowComponent<APIComponentInMessageActionRow>;

/** Every field of the body is always there, as an edit keeps a missing one and pings by default. */
export interface Part {
  content: string;
  components: Row[];
  allowed_mentions: APIAllowedMentions;
  flags: MessageFlags;
  /** Uploaded beside the body. */
  file?: Pick<TextFile, "name" | "text" | "binary">;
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
      return renderCard(content, directory);
  }
}

function renderProse({ kind, markdown, isTimeline }: Prose, pings: Pings): Part[] {
  const texts = split(markdown);
  if (isTimeline) return texts.map(quietPart);
  const mentions = split(pings.missingFrom(markdown));
  if (kind === "notice") return markedParts([...texts, ...mentions], pings);
  // Only the last text is packed, so that those before it stay as they are while an answer grows.
  const ending = pack([...texts.splice(-1), ...mentions]);
  return orEllipsis([...texts, ...ending]).map((text) => ({
    ...answerPart(text),
    allowed_mentions: pings.allowedIn(text),
  }));
}

/** In small print, and without a sound. */
function quietPart(text: string): Part {
  const small = text.replace(/^/gm, "-# ");
  const part = noticePart(small.length <= ROOM ? small : text);
  return { ...part, flags: part.flags | MessageFlags.SuppressNotifications };
}

function renderFile({ name, text, binary, markdown }: TextFile): Part[] {
  const captions = split(markdown);
  const last = captions.pop() ?? "";
  return [...captions.map(answerPart), { ...answerPart(last), file: { name, text, binary } }];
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

function renderCard(card: Card, directory: Directory): Part[] {
  const pings = new Pings(card.notify, directory);
  const footer = withRoles(card.footer, directory);
  const body = pack([
    ...split(card.markdown),
    ...(card.readable === undefined ? codeBlocks(card.details ?? "") : split(card.readable)),
  ]);
  const ending = split([footer, pings.missingFrom(footer)].join("\n").trim());
  const hasRoom = (body.at(-1)?.length ?? 0) + FOOTER_LENGTH <= ROOM;
  const shared = hasRoom ? body.splice(-1) : [];
  return orEllipsis([...body, ...pack([...shared, ...ending])]).map((text, index, { length }) => ({
    ...partOf(text + (card.kind === "approval" ? approvalMark(index, length) : MARK)),
    allowed_mentions: pings.allowedIn(text),
    components: index === length - 1 ? rowsOf(card) : [],
  }));
}

/** The agent writes `<@id>` for whoever may decide, since an id does not show that it is a role's. */
function withRoles(footer: string, directory: Directory): string {
  return footer.replace(/<@(\d+)>/g, (mention, id: string) => {
    const role = directory.role(id);
    if (!role) return mention;
    return role.isEveryone ? "everyone" : `<@&${id}>`;
  });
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
