import type { Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Address, MessageEvent, Place, Remark } from "../../ports/events.js";
import { clip } from "../../util/text.js";
import { type Api, PAGE_SIZE, unlessRefused } from "./api.js";
import { type Directory, holdsMessages } from "./directory.js";
import type { Gateway } from "./gateway.js";
import { handleOf, idAt, idInKey, parseHandle, timeOf } from "./ids.js";
import { isCardOrNotice, partsAround, positionOf, withoutApprovalMark } from "./marks.js";
import { filesIn, isWritten, type Message, personOf, textOf } from "./text.js";

const MAX_REMARK_LENGTH = 6000;
/** How many cards, notices and system messages are paged through before the search ends. */
const MAX_SKIPPED = 1000;
const MAX_NAMES = 20;

const NO_PERMISSION = "I can't read this channel's history. An admin can give me Read Message History here.";
const NO_INTENT =
  "Discord hides other people's messages from me. Whoever runs Errand can switch on Message Content Intent on the Bot page of the Developer Portal, and restart it.";

type Range = Parameters<Workspace["readHistory"]>[2];

/** Reads what was said, without Errand's cards, checklists and notices. */
export class History {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly gateway: Gateway,
  ) {}

  /**
   * A thread's first message and its latest hundred; outside a thread, the message replied to. If that
   * first message is an approval card, it is what is being talked about, and is not left out.
   */
  async before(event: MessageEvent): Promise<Remark[]> {
    const messages = await this.fetchEarlier(event);
    const [first] = messages;
    const isSubject = first && (event.repliesTo !== undefined || first.id === event.address.thread);
    const card = isSubject ? await this.cardAround(first, event.place) : [];
    return [...card, ...messages.flatMap((message) => this.remarkIn(message) ?? [])];
  }

  async within(place: Place, address: Address, range: Range): Promise<Remark[]> {
    const { since = 0, until = Number.POSITIVE_INFINITY, limit } = range;
    const thread = range.thread ? address.thread : undefined;
    await this.checkReadable(place, address, thread);

    const remarks: Remark[] = [];
    let skipped = 0;
    for await (const message of this.newestFirst(place.channel, thread, until)) {
      const at = timeOf(message.id);
      if (at < since) break;
      if (at > until) continue;
      if (!place.direct && isWritten(message) && this.gateway.withholds(message)) {
        throw new RefusedError(NO_INTENT);
      }
      const remark = this.remarkIn(message);
      if (remark) remarks.push(remark);
      else skipped += 1;
      if (remarks.length >= limit || skipped >= MAX_SKIPPED) break;
    }
    return remarks.slice(0, limit).reverse();
  }

  private async checkReadable(place: Place, address: Address, thread: string | undefined): Promise<void> {
    const parentId = thread && (await this.directory.channel(thread))?.parentId;
    if (address.channel !== place.channel || (parentId && parentId !== place.channel)) {
      throw new RefusedError("I read only the channel where I was asked.");
    }
    const channel = await this.directory.channel(place.channel);
    // Without the permission, Discord answers as if nothing had been said.
    if (!channel || !this.directory.allowsHistory(channel)) throw new RefusedError(NO_PERMISSION);
    if (!thread && !holdsMessages(channel)) {
      throw new RefusedError("A forum has no messages outside its posts. I can read this post.");
    }
  }

  private async *newestFirst(
    channel: string,
    thread: string | undefined,
    until: number,
  ): AsyncGenerator<Message> {
    let before = until < Date.now() ? idAt(until + 1) : undefined;
    for (;;) {
      // A thread that has had no answer yet does not exist.
      const page = await unlessRefused(this.api.messages(thread ?? channel, before ? { before } : {}));
      if (!page && !thread) throw new RefusedError(NO_PERMISSION);
      yield* page?.toReversed() ?? [];
      before = page?.[0]?.id;
      if (!page || page.length < PAGE_SIZE) break;
    }
    // Only a forum keeps a thread's first message in the thread.
    if (thread) yield* await this.fetchOne(channel, thread);
  }

  private async fetchEarlier({ key, address, hasEarlier, repliesTo }: MessageEvent): Promise<Message[]> {
    const { channel, thread } = address;
    const before = idInKey(key);
    if (!hasEarlier || !before) return [];
    if (repliesTo) return this.fetchOne(channel, parseHandle(repliesTo).messageId);

    const page = (await unlessRefused(this.api.messages(thread ?? channel, { before }))) ?? [];
    if (!thread || page.some(({ id }) => id === thread)) return page;
    // The first message has the thread's id. It lies in the parent channel, but in a forum in the thread.
    const starter = await this.fetchOne(channel, thread);
    return [...(starter.length > 0 ? starter : await this.fetchOne(thread, thread)), ...page];
  }

  private async fetchOne(channelId: string, messageId: string): Promise<Message[]> {
    const message = await unlessRefused(this.api.message(handleOf({ channel_id: channelId, id: messageId })));
    return message ? [message] : [];
  }

  /** All of the approval card that this message is part of, if it is. */
  private async cardAround(part: Message, place: Place): Promise<Remark[]> {
    const isOwn = ({ author }: Message): boolean => author.id === this.directory.botId;
    const position = isOwn(part) && positionOf(part);
    if (!position) return [];
    const beside = async (side: "before" | "after"): Promise<Message[]> =>
      (await this.api.messages(part.channel_id, { [side]: part.id }).catch(() => [])).filter(isOwn);
    const parts =
      position === "only" ? [part] : partsAround(await beside("before"), part, await beside("after"));
    const mentions = await this.peopleIn(parts, place);
    return parts.map((message) => ({
      at: timeOf(message.id),
      author: personOf(message.author),
      text: textOf({ ...message, content: withoutApprovalMark(message), mentions }, this.directory),
    }));
  }

  /** Discord lists only those whom a message pinged. */
  private async peopleIn(messages: Message[], { workspace }: Place): Promise<Message["mentions"]> {
    const ids = messages.flatMap(({ content }) => content.match(/(?<=<@)\d+(?=>)/g) ?? []);
    const lookUps = [...new Set(ids)]
      .slice(0, MAX_NAMES)
      .map((id) => this.directory.user(id, workspace).catch(() => undefined));
    return (await Promise.all(lookUps)).filter((user) => user !== undefined);
  }

  private remarkIn(message: Message): Remark | undefined {
    const { id, author } = message;
    if (!isWritten(message) || (author.id === this.directory.botId && isCardOrNotice(message))) {
      return undefined;
    }
    const files = filesIn(message).map(({ filename }) => `[attached file, not read: ${filename}]`);
    const text = [clip(textOf(message, this.directory), MAX_REMARK_LENGTH), ...files].join("\n").trim();
    return text ? { at: timeOf(id), author: personOf(author), text } : undefined;
  }
}
