import { MessageType } from "discord.js";
import type { MessageEvent, Remark } from "../../agent/ports/events.js";
import { type Api, unlessRefused } from "./api.js";
import type { Directory } from "./directory.js";
import { hintsOf } from "./hints.js";
import { idInKey, timeOf } from "./ids.js";
import { isCardOrNotice } from "./render.js";
import { clip, type Message, personOf, textOf } from "./text.js";

const MAX_REMARK_LENGTH = 6000;
const WRITTEN = [
  MessageType.Default,
  MessageType.Reply,
  MessageType.ChatInputCommand,
  MessageType.ContextMenuCommand,
];

/** A thread's first message and its latest hundred; outside a thread, the message replied to. */
export async function readThread(api: Api, directory: Directory, event: MessageEvent): Promise<Remark[]> {
  return (await fetchEarlier(api, event))
    .filter((message) => WRITTEN.includes(message.type))
    .filter((message) => message.author.id !== directory.botId || !isCardOrNotice(message))
    .map((message) => ({
      at: timeOf(message.id),
      author: personOf(message.author),
      text: clip(textOf(message, directory), MAX_REMARK_LENGTH),
    }))
    .filter(({ text }) => text !== "");
}

async function fetchEarlier(api: Api, { key, address, hasEarlier }: MessageEvent): Promise<Message[]> {
  const { channel, thread } = address;
  const before = idInKey(key);
  if (!hasEarlier || !before) return [];
  const { quoted } = hintsOf(address);
  if (quoted) return fetchOne(api, channel, quoted);

  const page = (await unlessRefused(api.messages(thread ?? channel, { before }))) ?? [];
  if (!thread || page.some(({ id }) => id === thread)) return page;
  // The first message has the thread's id. It lies in the parent channel, but in a forum in the thread.
  const starter = await fetchOne(api, channel, thread);
  return [...(starter.length > 0 ? starter : await fetchOne(api, thread, thread)), ...page];
}

async function fetchOne(api: Api, channelId: string, messageId: string): Promise<Message[]> {
  const message = await unlessRefused(api.message(channelId, messageId));
  return message ? [message] : [];
}
