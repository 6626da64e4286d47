import type { APIEmbed } from "discord.js";
import type { Person, Remark } from "../../ports/events.js";
import { clip } from "../../util/text.js";
import { attachmentsOf } from "./attachments.js";
import type { Directory } from "./directory.js";
import { timeOf } from "./ids.js";
import { linkToMessage } from "./links.js";
import { isCardOrNotice, withoutMarks } from "./marks.js";
import { embedLines, forwardedIn, isWritten, type Message, personOf, textOf } from "./text.js";

const MAX_REMARK_LENGTH = 6000;
/** Discord does not say who wrote it, so it is trusted no more than an app. */
const FORWARDED: Person = { id: "forwarded", name: "A forwarded message", app: true };

/** False for Discord's own messages, and for Errand's cards, checklists and notices. */
export function isTalk(message: Message, directory: Directory): boolean {
  return isWritten(message) && !(message.author.id === directory.botId && isCardOrNotice(message));
}

/** The message, and then what it shows. Empty if there is nothing to read in it. */
export function remarksIn(message: Message, directory: Directory): Remark[] {
  const text = clip(textOf({ ...message, content: withoutMarks(message) }, directory), MAX_REMARK_LENGTH);
  const attachments = attachmentsOf(message);
  const shown = shownIn(message, directory);
  if (!text && attachments.length + shown.length === 0) return [];
  const own: Remark = {
    at: timeOf(message.id),
    author: personOf(message.author, message.member),
    text,
    link: linkToMessage(message, directory),
    ...(attachments.length > 0 && { attachments }),
  };
  return [own, ...shown];
}

/** What its writer did not write: forwarded messages and previews of links. */
export function shownIn(message: Message, directory: Directory): Remark[] {
  const at = timeOf(message.id);
  const forwarded = forwardedIn(message, directory).map((text) => ({
    at,
    author: FORWARDED,
    text: clip(text, MAX_REMARK_LENGTH),
  }));
  // An app's embeds are its own words.
  return [...forwarded, ...(message.author.bot ? [] : previewsOf(message.embeds, at))];
}

export function previewsOf(embeds: APIEmbed[], at: number): Remark[] {
  return embeds
    .filter(({ title, description, fields }) => title || description || fields?.length)
    .map((embed) => {
      const site = URL.parse(embed.url ?? "")?.hostname ?? "a web page";
      const text = clip(embedLines(embed).join("\n"), MAX_REMARK_LENGTH);
      return { at, author: { id: site, name: `Preview of ${site}`, app: true }, text };
    });
}
