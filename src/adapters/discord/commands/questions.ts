import type { APIInteractionResponse, APIMessageApplicationCommandInteraction } from "discord.js";
import { LRUCache } from "lru-cache";
import type { Intake } from "../../../ports/adapter.js";
import { RefusedError } from "../../../ports/errors.js";
import type { MessageEvent, Remark } from "../../../ports/events.js";
import type { Visitor } from "../../../ports/home.js";
import { clip } from "../../../util/text.js";
import { literal } from "../../../util/wording.js";
import { isRefusal } from "../api.js";
import type { Delivery } from "../delivery.js";
import type { Directory } from "../directory.js";
import { modalFor } from "../forms.js";
import type { History } from "../history.js";
import { handleOf, keyFor, PLATFORM, parseHandle, timeOf } from "../ids.js";
import { remarksIn } from "../remarks.js";
import { noticePart } from "../render.js";
import type { Sources } from "../sources.js";
import type { Message } from "../text.js";
import { MAX_QUESTION_LENGTH, MENU_COMMAND } from "./definitions.js";

/** No control's id has a colon. */
export const FORM_PREFIX = "ask:";
const MAX_ECHO_LENGTH = 500;
const DMS_CLOSED =
  "I answer in a DM, but I can't write to you. Allow direct messages in this server's Privacy Settings, then ask again.";
const UNREADABLE = `I no longer have that message. Choose **${MENU_COMMAND}** on it again.`;

export interface QuestionParts {
  directory: Directory;
  delivery: Delivery;
  history: History;
  sources: Sources;
}

/** Turns a question that came by a command into a message in its asker's DM, where cards and follow-ups work. */
export class Questions {
  /** By person and handle. Discord hands a message over with the command, even one that the bot may not read. */
  private readonly subjects = new LRUCache<string, Message>({ max: 1000 });

  constructor(
    private readonly intake: Intake,
    private readonly parts: QuestionParts,
  ) {}

  formFor({ data, member, user }: APIMessageApplicationCommandInteraction): APIInteractionResponse {
    const message = data.resolved.messages[data.target_id];
    if (!message) throw new Error("The command came without its message.");
    this.subjects.set(`${(member?.user ?? user)?.id}/${handleOf(message)}`, message);
    const form = {
      title: MENU_COMMAND,
      label: "Your question about this message",
      maxLength: MAX_QUESTION_LENGTH,
    };
    return modalFor(FORM_PREFIX + handleOf(message), form);
  }

  /** Resolves with what to tell them where they asked. */
  async ask(id: string, visitor: Visitor, text: string, formId?: string): Promise<string> {
    const { directory, delivery } = this.parts;
    const { person, place: origin } = visitor;
    const [subject, ...shown] = formId
      ? await this.subjectOf(person.id, formId.slice(FORM_PREFIX.length))
      : [];
    const where = `<#${origin.thread ?? origin.channel}>`;
    const address = await directory.openDm(person.id);
    try {
      // It shows what the answer is to, and finds a closed DM before any work is done.
      const echo = `-# You asked${subject ? ` about ${subject.link}` : ""}\n> ${literal(clip(text, MAX_ECHO_LENGTH))}`;
      await delivery.post({ to: address, key: `asked.${id}`, part: noticePart(echo) });
    } catch (error) {
      if (isRefusal(error)) return DMS_CLOSED;
      throw error;
    }
    const at = timeOf(id);
    // "Catch me up" means the channel where it was typed.
    const whence = origin.direct ? [] : [{ at, author: person, text: `[asked from the channel ${where}]` }];
    const event: MessageEvent = {
      type: "message",
      key: keyFor(id),
      at,
      person,
      place: { platform: PLATFORM, workspace: "", channel: address.channel, direct: true },
      address,
      text,
      addressed: true,
      mentions: [],
      hasEarlier: false,
      embeds: [...shown, ...whence],
      ...(subject && { repliedTo: { ...subject, attachments: undefined }, attachments: subject.attachments }),
    };
    if (!(await this.intake.accept(event))) throw new Error("The question was not stored.");
    return origin.direct ? "I'll answer here." : `I'll answer in our DM: <#${address.channel}>`;
  }

  /** A replica that has started since the form opened must fetch the message. */
  private async subjectOf(personId: string, handle: string): Promise<Remark[]> {
    const { directory, history, sources } = this.parts;
    const { channelId, messageId } = parseHandle(handle);
    let message = this.subjects.get(`${personId}/${handle}`);
    if (!message && (await sources.readable(personId, channelId)))
      [message] = await history.one(channelId, messageId);
    // Its link needs its server, and an archived thread may not have been told of.
    await directory.channel(channelId);
    const remarks = message ? remarksIn(message, directory) : [];
    if (remarks.length === 0)
      throw new RefusedError(message ? "I find nothing to read in that message." : UNREADABLE);
    return remarks;
  }
}
