import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIUser,
  type APIUserWithMember,
  MessageType,
} from "discord.js";
import type { Person } from "../../ports/events.js";
import { mapMarkdown } from "../../util/markdown/regions.js";
import type { Directory } from "./directory.js";

/** A message from history, or from the gateway, which adds what people are called in the server. */
export type Message = Omit<APIMessage, "mentions"> & {
  member?: { nick?: string | null };
  mentions: APIUserWithMember[];
};

const MENTION = /<(@!?|@&|#)(\d+)>( ?)/g;
const CUSTOM_EMOJI = /<a?(:\w+:)\d+>/g;
const WRITTEN = [
  MessageType.Default,
  MessageType.Reply,
  MessageType.ChatInputCommand,
  MessageType.ContextMenuCommand,
];

/** False for Discord's own messages, such as "pinned a message". */
export function isWritten({ type, author }: Message): boolean {
  return WRITTEN.includes(type) && !author.system;
}

/** An app can give itself any nickname, so that is ignored. A webhook has only the name on its post. */
export function personOf(user: APIUser, member?: { nick?: string | null }): Person {
  const name = user.global_name ?? user.username;
  return user.bot ? { id: user.id, name, app: true } : { id: user.id, name: member?.nick ?? name };
}

/** Those of a forwarded message too. */
export function filesIn(message: Message): APIAttachment[] {
  const forwarded = (message.message_snapshots ?? []).map((snapshot) => snapshot.message);
  return [message, ...forwarded].flatMap(({ attachments }) => attachments);
}

/** What a person typed, with names for mentions and none of the bot, and what they forwarded. */
export function textOf(message: Message, directory: Directory): string {
  const forwarded = (message.message_snapshots ?? []).flatMap(({ message: { content, embeds } }) =>
    lines([content, ...embeds.flatMap(embedLines)]).replace(/^(?=[\s\S])/gm, "> "),
  );
  // The embeds of a person's message are only previews of its links.
  const appContent = message.author.bot
    ? [...message.embeds.flatMap(embedLines), ...displayedText(message.components ?? [])]
    : [];
  const named = withNames(lines([message.content, ...appContent, ...forwarded]), message, directory);
  return lines([
    // What is left of "@Errand, stop" must be the bare word.
    message.content.startsWith("<@") ? named.replace(/^[,:](?=\s|$)/, "") : named,
    ...(message.sticker_items ?? []).map(({ name }) => `[sticker: ${name}]`),
  ]).trim();
}

function withNames(text: string, message: Message, directory: Directory): string {
  const nameFor = (sigil: string, id: string): string => {
    if (sigil === "#") return `#${directory.cachedChannel(id)?.name ?? id}`;
    if (sigil === "@&") {
      const role = directory.role(id);
      return role?.isBots ? "" : `@${role?.name ?? id}`;
    }
    if (id === directory.botId) return "";
    const user = message.mentions.find((mentioned) => mentioned.id === id);
    return `@${user ? personOf(user, user.member).name : id}`;
  };
  const prose = (source: string): string =>
    source.replace(CUSTOM_EMOJI, "$1").replace(MENTION, (_, sigil: string, id: string, space: string) => {
      const name = nameFor(sigil, id);
      return name && name + space;
    });
  return text.includes("<") ? mapMarkdown(text, { prose }) : text;
}

function embedLines({ author, title, url, description, fields = [], footer }: APIEmbed): string[] {
  const named = fields.map(({ name, value }) => `${name}: ${value}`);
  return [author?.name, title, url, description, ...named, footer?.text].filter((line) => line !== undefined);
}

/** Apps that lay out their posts with components keep the text in there. */
function displayedText(components: object[]): string[] {
  return components.flatMap((component) => {
    if ("content" in component) return [String(component.content)];
    return "components" in component && Array.isArray(component.components)
      ? displayedText(component.components)
      : [];
  });
}

function lines(texts: string[]): string {
  return texts.filter(Boolean).join("\n");
}
