import type { Greeting, Home } from "../../../ports/home.js";
import { clip, oneLine } from "../../../util/text.js";
import { bullets, code, literal } from "../../../util/wording.js";

const MAX_TITLE_LENGTH = 150;
const MAX_DETAILS_LENGTH = 80;
const WAYS_TO_ASK =
  "`/errand ask` asks privately, and so does **Apps > Ask Errand** on a message's menu. `/errand home` shows what waits for you.";

export function helpText({ text, prompts }: Greeting, commands: string): string {
  const suggestions = prompts.length > 0 && `**Try asking**\n${bullets(prompts.map(literal))}`;
  return [text, suggestions, WAYS_TO_ASK, commands].filter(Boolean).join("\n\n");
}

/** A card is decided where it is, so that whoever decides has all of it before them. */
export function homeText({ cards, moreCards, sections }: Home): string {
  const lines = cards.map(({ card, address }) => {
    const title = literal(clip(card.title ?? card.markdown, MAX_TITLE_LENGTH));
    // Calls of one tool often share a title.
    const details = card.details ? ` ${code(clip(oneLine(card.details), MAX_DETAILS_LENGTH))}` : "";
    return `<#${address.thread ?? address.channel}>: ${title}${details}`;
  });
  const waiting = {
    title: "Waiting for you",
    markdown: bullets(moreCards > 0 ? [...lines, `and ${moreCards} more`] : lines),
  };
  return [...(lines.length > 0 ? [waiting] : []), ...sections]
    .map(({ title, markdown }) => `**${literal(title)}**\n${markdown}`)
    .join("\n\n");
}
