import {
  type APIActionRowComponent,
  type APIAllowedMentions,
  type APIComponentInMessageActionRow,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from "discord.js";
import { type Card, type Content, type Control, MAX_CHOICE_BUTTONS } from "../../agent/ports/content.js";
import { splitMarkdown } from "../markdown/split.js";
import { toDiscordMarkdown } from "./dialect.js";
import type { Directory } from "./directory.js";
import { isSnowflake } from "./ids.js";

const MAX_CONTENT_LENGTH = 2000;
const MAX_SELECT_OPTIONS = 25;
/** Discord has no message metadata, so cards and notices are told from answers by this invisible ending. */
const MARK = " \u200b";
const ROOM = MAX_CONTENT_LENGTH - MARK.length;
const BUTTON_STYLES = { primary: ButtonStyle.Primary, danger: ButtonStyle.Danger } as const;

type Row = APIActionRowComponent<APIComponentInMessageActionRow>;

/** Every field is always there, as an edit keeps a missing one and pings by default. */
export interface Part {
  content: string;
  components: Row[];
  allowed_mentions: APIAllowedMentions;
  flags: MessageFlags;
}

export function render(content: Content, directory: Directory): Part[] {
  if ("footer" in content) return renderCard(content, directory);
  if (content.kind === "notice") return renderNotice(content.markdown);
  return orEllipsis(split(content.markdown)).map((text) =>
    partOf(text.endsWith(MARK) ? text.slice(0, -1) : text),
  );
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

function renderCard(card: Card, directory: Directory): Part[] {
  const notified = [...new Set(card.notify)].filter(
    (id) => isSnowflake(id) && !directory.role(id)?.isEveryone,
  );
  const mention = (id: string): string => (directory.role(id) ? `<@&${id}>` : `<@${id}>`);
  const texts = pack([
    ...split(card.markdown),
    ...codeBlocks(card.details ?? ""),
    ...split([card.footer, notified.map(mention).join(" ")].join("\n").trim()),
  ]);
  return orEllipsis(texts).map((text, index, all) => {
    const pinged = notified.filter((id) => text.includes(mention(id)));
    const roles = pinged.filter((id) => directory.role(id));
    return {
      ...noticePart(text),
      components: index === all.length - 1 ? rowsOf(card) : [],
      allowed_mentions: { parse: [], roles, users: pinged.filter((id) => !roles.includes(id)) },
    };
  });
}

/** Cuts at line ends where it can, and changes nothing. */
function codeBlocks(details: string): string[] {
  const fenced = (text: string): string => `\`\`\`\n${text}\n\`\`\``;
  const room = ROOM - fenced("").length;
  const blocks: string[] = [];
  let rest = details;
  while (rest.length > room) {
    const lineEnd = rest.lastIndexOf("\n", room);
    const head =
      lineEnd > room / 2 ? rest.slice(0, lineEnd) : rest.slice(0, room).replace(/\p{Surrogate}$/u, "");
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
