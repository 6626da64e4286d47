import {
  type APIAttachment,
  type APIEmbed,
  type APIMessage,
  type APIPoll,
  type APIUser,
  type APIUserWithMember,
  MessageType,
} from "discord.js";
import type { Person } from "../../ports/events.js";
import { mapMarkdown } from "../../util/markdown/regions.js";
import { duration, plural } from "../../util/wording.js";
import type { Directory } from "./directory.js";

/** A message from history, or from the gateway, which adds what people are called in the server. */
export type Message = Omit<APIMessage, "mentions"> & {
  member?: { nick?: string | null };
  mentions: APIUserWithMember[];
};

const MENTION = /<(@!?|@&|#)(\d+)>( ?)/g;
const CUSTOM_EMOJI = /<a?(:\w+:)\d+>/g;
const COMMAND = /<(\/[^:<>\n]{1,100}):\d+>/g;
/** Each reader sees it in their own time zone. */
const TIMESTAMP = /<t:(-?\d{1,11})(?::[a-z])?>/gi;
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

/** What its writer put in it, with names for mentions and none of the bot. */
export function textOf(message: Message, directory: Directory): string {
  // The embeds of a person's message are only previews of its links.
  const written = lines([message.content, ...(message.author.bot ? laidOut(message) : [])]);
  const named = withNames(written, message, directory);
  // Only the message that opens a forum post has its channel's id.
  const title = message.id === message.channel_id && directory.cachedChannel(message.id)?.name;
  return lines([
    title || "",
    // What is left of "@Errand, stop" must be the bare word.
    (message.content.startsWith("<@") ? named.replace(/^[,:](?=\s|$)/, "") : named).trim(),
    ...mediaLines(message),
  ]);
}

export function forwardedIn({ message_snapshots = [] }: Message, directory: Directory): string[] {
  return message_snapshots
    .map(({ message }) =>
      withNames(lines([message.content, ...laidOut(message), ...mediaLines(message)]), message, directory),
    )
    .filter(Boolean);
}

function laidOut({ embeds, components = [] }: Pick<Message, "embeds" | "components">): string[] {
  return [...embeds.flatMap(embedLines), ...displayedText(components)];
}

function mediaLines({
  poll,
  sticker_items = [],
  attachments,
}: Pick<Message, "poll" | "sticker_items" | "attachments">): string[] {
  return [
    ...(poll ? pollLines(poll) : []),
    ...sticker_items.map(({ name }) => `[sticker: ${name}]`),
    ...attachments.flatMap(({ filename, description, waveform, duration_secs = 0 }) => {
      if (waveform)
        return `[voice message of ${duration(duration_secs * 1000)}; Discord gives no transcript]`;
      return description ? `[description of ${filename}: ${description}]` : [];
    }),
  ];
}

function pollLines({ question, answers, results }: APIPoll): string[] {
  const options = answers.map(({ answer_id, poll_media: { text, emoji } }) => {
    // Without results the count is unknown, not zero.
    const votes = results && (results.answer_counts.find(({ id }) => id === answer_id)?.count ?? 0);
    return `- ${text ?? emoji?.name}${votes === undefined ? "" : ` (${plural(votes, "vote")})`}`;
  });
  return [`[${results?.is_finalized ? "closed " : ""}poll: ${question.text}]`, ...options];
}

function withNames(text: string, message: Pick<Message, "mentions">, directory: Directory): string {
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
    source
      .replace(CUSTOM_EMOJI, "$1")
      .replace(COMMAND, "$1")
      .replace(TIMESTAMP, (_, seconds: string) =>
        new Date(Number(seconds) * 1000).toISOString().replace(".000", ""),
      )
      .replace(MENTION, (_, sigil: string, id: string, space: string) => {
        const name = nameFor(sigil, id);
        return name && name + space;
      });
  return text.includes("<") ? mapMarkdown(text, { prose }) : text;
}

export function embedLines({ author, title, url, description, fields = [], footer }: APIEmbed): string[] {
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
