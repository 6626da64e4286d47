import type { KnownBlock } from "@slack/types";
import { asWireText, NAMING_TOKEN } from "./escape.js";

const MAX_LENGTH = 1500;
const CODE_SPAN = /(?<!`)`[^`\n]+`(?!`)/g;
/** What a context block would show differently from Markdown. */
const MARKUP = /[*_~`[\\<>|]|&#?\w+;|:\/\/|^\s*#/m;

/**
 * Small grey text, for a short notice that has only words, names, code spans and bullets. Slack has
 * that look only in a context block, which takes no Markdown.
 */
export function quietBlock(defused: string): KnownBlock | undefined {
  const prose = defused.replace(CODE_SPAN, "").split(NAMING_TOKEN);
  if (prose.some((piece, index) => index % 2 === 0 && MARKUP.test(piece))) return undefined;
  const text = asWireText(defused).replace(/^- /gm, "• ");
  if (text.length > MAX_LENGTH) return undefined;
  return { type: "context", elements: [{ type: "mrkdwn", text, verbatim: true }] };
}
