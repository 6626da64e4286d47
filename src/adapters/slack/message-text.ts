import type { FilesInfoResponse } from "@slack/web-api";
import type { Person } from "../../ports/events.js";
import { escapeWireText } from "./wire-text.js";

/** The fields that Errand reads, whether the message came as an event or from a history call. */
export interface SlackMessage {
  ts?: string;
  thread_ts?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  app_id?: string;
  bot_profile?: { name?: string; app_id?: string };
  text?: string;
  blocks?: unknown[];
  attachments?: SlackAttachment[];
  files?: SlackFile[];
  metadata?: { event_type?: string; event_payload?: object };
  streaming_state?: string;
  /** On a thread's parent. */
  latest_reply?: string;
}

export type Posted = SlackMessage & { ts: string };

export type SlackFile = Pick<
  NonNullable<FilesInfoResponse["file"]>,
  "id" | "name" | "title" | "mimetype" | "size" | "file_access" | "subtype" | "transcription"
>;

/** Not a file: a forwarded message, a link's preview, or part of an app's post. */
export interface SlackAttachment {
  is_share?: boolean;
  is_msg_unfurl?: boolean;
  ts?: string | number;
  from_url?: string;
  original_url?: string;
  app_unfurl_url?: string;
  service_name?: string;
  files?: SlackFile[];
  message_blocks?: { message?: { blocks?: unknown[] } }[];
  author_id?: string;
  author_name?: string;
  pretext?: string;
  title?: string;
  text?: string;
  fields?: { title?: string; value?: string }[];
  footer?: string;
  fallback?: string;
  blocks?: unknown[];
}

/** Any Block Kit block, element or text object, as far as it can hold words. */
interface Node {
  type?: string;
  text?: string | Node;
  title?: string | Node;
  subtitle?: Node;
  body?: Node;
  elements?: Node[];
  child_blocks?: Node[];
  fields?: Node[];
  rows?: Node[][];
  alt_text?: string;
  url?: string;
  name?: string;
  range?: string;
  user_id?: string;
  channel_id?: string;
  usergroup_id?: string;
}

/** The app that posted this, if one did. A post's `username` is whatever it chose, so it counts for nothing. */
export function appOf({ bot_id, app_id, bot_profile }: SlackMessage): Person | undefined {
  if (!bot_id) return undefined;
  const id = app_id ?? bot_profile?.app_id ?? bot_id;
  return { id, name: bot_profile?.name || id, app: true };
}

/** A message's own words, in Slack's wire format. What a person's message shows beside them is in `embedsOf`. */
export function wireTextOf(message: SlackMessage): string {
  const { text = "", blocks, attachments = [], files = [] } = message;
  // A table that a person pastes is in no text, and mostly comes as an attachment.
  const pasted = [message, ...attachments.filter(isPastedTable)].flatMap(tablesIn);
  // A person's other blocks only repeat the text; an app's text only stands in for the blocks.
  const words = message.bot_id
    ? [blocksText(blocks) || text, ...attachments.map(attachmentText)]
    : [text || blocksText(blocks?.filter((block) => !pasted.includes(block as Node))), blocksText(pasted)];
  return lines([...words, ...files.map(fileText)]);
}

export function isPastedTable(attachment: SlackAttachment): boolean {
  const { is_share, from_url, app_unfurl_url } = attachment;
  return !is_share && !from_url && !app_unfurl_url && tablesIn(attachment).length > 0;
}

/** As much as Slack shows under a clip. */
export function transcriptIn({ transcription: { preview } = {} }: SlackFile): string | undefined {
  return preview?.content ? `${preview.content}${preview.has_more ? "…" : ""}` : undefined;
}

function fileText(file: SlackFile): string {
  const said = transcriptIn(file);
  return escapeWireText(said ? `[said in a clip: ${said}]` : `[attached file: ${file.name ?? "unnamed"}]`);
}

function tablesIn({ blocks = [] }: { blocks?: unknown[] }): Node[] {
  return (blocks as Node[]).filter(({ type }) => type === "table");
}

export function attachmentText(attachment: SlackAttachment): string {
  const { author_name, pretext, title, text, fields = [], blocks, footer, fallback = "" } = attachment;
  const pairs = fields.map((field) => [field.title, field.value].filter(Boolean).join(": "));
  return lines([pretext, author_name, title, text, ...pairs, blocksText(blocks), footer]) || fallback;
}

function blocksText(blocks: unknown[] = []): string {
  return lines((blocks as Node[]).map(nodeText));
}

function nodeText(node: Node | string | null | undefined): string {
  if (!node || typeof node === "string") return escapeWireText(node ?? "");
  const children = (node.elements ?? node.child_blocks ?? node.fields ?? []).map(nodeText);
  switch (node.type) {
    case "actions":
      return "";
    case "mrkdwn":
      return typeof node.text === "string" ? node.text : "";
    case "user":
      return `<@${node.user_id}>`;
    case "usergroup":
      return `<!subteam^${node.usergroup_id}>`;
    case "channel":
      return `<#${node.channel_id}>`;
    case "broadcast":
      return `<!${node.range}>`;
    case "emoji":
      return `:${node.name}:`;
    case "link":
      return `<${nodeText(node.url)}|${nodeText(node.text)}>`;
    case "rich_text_section":
      return children.join("");
    case "rich_text_quote":
      return `&gt; ${children.join("")}`;
    case "rich_text_preformatted":
      return `\`\`\`\n${children.join("")}\n\`\`\``;
    case "rich_text_list":
      return lines(children.map((item) => `- ${item}`));
    case "table":
    case "data_table":
      return lines((node.rows ?? []).map((row) => `| ${row.map(nodeText).join(" | ")} |`));
    default:
      return lines([
        ...[node.title, node.subtitle, node.text, node.body, node.alt_text].map(nodeText),
        ...children,
      ]);
  }
}

export function lines(pieces: (string | undefined)[]): string {
  return pieces.filter(Boolean).join("\n");
}
