import { mapMarkdown } from "../../util/markdown/regions.js";
import { escapeWireText } from "./wire-text.js";

/** A zero-width space: it breaks a token where an entity would show as it is written. */
const BREAK = "\u200b";

export const NAMING_TOKEN = /(<@[UW][A-Z0-9]+>|<#[CG][A-Z0-9]+>)/;
const LABELLED_TOKEN = /<([@#][A-Z0-9]+)\|[^<>\n]*>/g;
const OTHER_TOKEN_START = /<(?=[!@#])(?!@[UW][A-Z0-9]+>|#[CG][A-Z0-9]+>)/g;
const MENTION_START = /<(?=(?:@&?|#(?=[CG]))[A-Z0-9]+[>|])/g;
const BROADCAST_START = /<(?=!(?:here|channel|everyone|group|subteam))/gi;
const BARE_BROADCAST = /(?<![a-z0-9/])@(?=(?:here|channel|everyone)(?!_*[a-z0-9]))/gi;

/** Leaves people and channels live in prose, and nothing else that Slack would take for a mention. */
export function defuse(markdown: string): string {
  const escaped = /<[!@#]/.test(markdown)
    ? mapMarkdown(markdown, {
        prose: (text) => text.replace(LABELLED_TOKEN, "<$1>").replace(OTHER_TOKEN_START, "&lt;"),
        code: (text) => text.replace(MENTION_START, `<${BREAK}`),
      })
    : markdown;
  // Everywhere, so that it does not matter where Slack thinks that code begins and ends.
  return escaped.replace(BROADCAST_START, `<${BREAK}`).replace(BARE_BROADCAST, `@${BREAK}`);
}

/** For rich text, where nothing is a mention. */
export function withoutBreaks(defused: string): string {
  return defused.replaceAll(`<${BREAK}`, "<").replaceAll(`@${BREAK}`, "@");
}

/** Reads as a mention, but is none. */
export function inertMention(name: string): string {
  return `@${BREAK}${name}`;
}

/** For plain-text fields, where an entity would show as it is written. */
export function inertText(text: string): string {
  return text.replace(/<(?=[!@#])/g, `<${BREAK}`).replace(BARE_BROADCAST, `@${BREAK}`);
}

/** Defused Markdown as Slack's own `mrkdwn` text. */
export function asWireText(defused: string): string {
  const escapePiece = (piece: string): string => escapeWireText(piece.replaceAll("&lt;", "<"));
  return defused
    .split(NAMING_TOKEN)
    .map((piece, index) => (index % 2 === 1 ? piece : escapePiece(piece)))
    .join("");
}

const UNSETTLED_END = /\w*(?:<|&lt;|@)[^\s>]*$|\n[ \t>]*(?:`{3,}|~{3,})$|[\ud800-\udbff]$/;
const LONGEST_TOKEN = 80;

/**
 * Growing text without an end that may yet change: a token that is half written, a fence that only
 * the splitter closed, or half a character. A stream cannot take anything back.
 */
export function settledPart(defused: string): string {
  const unsettled = UNSETTLED_END.exec(defused.slice(-LONGEST_TOKEN))?.[0] ?? "";
  return defused.slice(0, defused.length - unsettled.length).trimEnd();
}
