import type { Person, Remark } from "../../ports/events.js";
import { clip } from "../../util/text.js";
import { attachmentOf } from "./files.js";
import { isUser, millisOf } from "./ids.js";
import { attachmentText, isPastedTable, lines, type Posted, type SlackAttachment } from "./message-text.js";
import { readWireText } from "./wire-text.js";

export const MAX_REMARK_LENGTH = 4000;
const MAX_EMBEDS = 10;

/** The previews and forwarded messages under a person's words. People in them still read as `@id`. */
export function embedsOf({ ts, bot_id, attachments = [] }: Posted): Remark[] {
  return (
    attachments
      .filter((attachment) => !isPastedTable(attachment))
      .slice(0, MAX_EMBEDS)
      // An app that posts for a person can write any author, and any file's id, into an attachment.
      .map((each) =>
        !bot_id && (each.is_share || each.is_msg_unfurl) ? messageIn(each, ts) : pageIn(each, ts),
      )
      .filter(({ text, attachments }) => text !== "" || attachments)
  );
}

function messageIn(attachment: SlackAttachment, shownAt: string): Remark {
  const { author_id: id = "", author_name, ts = shownAt, from_url: link, files = [] } = attachment;
  const { text, blocks, message_blocks: originals = [] } = attachment;
  const name = author_name || id || "unknown";
  const author: Person = isUser(id) ? { id, name } : { id: id || name, name, app: true };
  // An app's message may have all its words in blocks.
  const words = text ? { text, blocks } : { blocks: blocks ?? originals[0]?.message?.blocks };
  return {
    at: millisOf(String(ts)),
    author,
    text: readable(attachmentText(words) || (files.length > 0 ? "" : attachmentText(attachment))),
    ...(link && { link }),
    ...(files.length > 0 && { attachments: files.map(attachmentOf) }),
  };
}

function pageIn(attachment: SlackAttachment, shownAt: string): Remark {
  const link = attachment.from_url ?? attachment.original_url ?? attachment.app_unfurl_url;
  // A page may call itself anything, but not choose its host.
  const name = link && URL.canParse(link) ? new URL(link).host : "preview";
  return {
    at: millisOf(shownAt),
    author: { id: name, name, app: true },
    text: readable(lines([attachment.service_name, attachmentText(attachment)])),
    ...(link && { link }),
  };
}

function readable(wire: string): string {
  return clip(readWireText(wire).text, MAX_REMARK_LENGTH);
}
