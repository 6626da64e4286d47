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
  attachments?: Attachment[];
  files?: SlackFile[];
  metadata?: { event_type?: string; event_payload?: object };
  streaming_state?: string;
}

export type SlackFile = Pick<
  NonNullable<FilesInfoResponse["file"]>,
  "id" | "name" | "title" | "mimetype" | "size" | "file_access"
>;

interface Attachment {
  is_share?: boolean;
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

/** Everything readable in a message, in Slack's wire format. */
export function wireTextOf(message: SlackMessage): string {
  const { text = "", blocks, attachments = [], files = [] } = message;
  const fromApp = Boolean(message.bot_id);
  // A table that a person pastes is in no text, and mostly comes as an attachment.
  const pasted = [message, ...attachments.filter(({ is_share }) => !is_share)].flatMap(tablesIn);
  return lines([
    // A person's other blocks only repeat the text; an app's text only stands in for the blocks.
    fromApp ? blocksText(blocks) || text : lines([text, blocksText(pasted)]),
    // A person's other attachments are link previews.
    ...attachments.filter(({ is_share }) => fromApp || is_share).map(attachmentText),
    ...files.map(({ name }) => `[attached file: ${escapeWireText(name ?? "unnamed")}]`),
  ]);
}

function tablesIn({ blocks = [] }: { blocks?: unknown[] }): Node[] {
  return (blocks as Node[]).filter(({ type }) => type === "table");
}

function attachmentText(attachment: Attachment): string {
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
      return lines([...[node.title, node.subtitle, node.text, node.body].map(nodeText), ...children]);
  }
}

function lines(pieces: (string | undefined)[]): string {
  return pieces.filter(Boolean).join("\n");
}
