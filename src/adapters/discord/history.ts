import type { Workspace } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Address, MessageEvent, Place, Remark } from "../../ports/events.js";
import { type Api, PAGE_SIZE, type Request, unlessRefused } from "./api.js";
import { type Channel, type Directory, holdsMessages, isThread } from "./directory.js";
import type { Gateway } from "./gateway.js";
import { handleOf, idAt, idInKey, parseHandle, timeOf } from "./ids.js";
import { linkToMessage } from "./links.js";
import { cardAround } from "./posted-cards.js";
import { isTalk, remarksIn } from "./remarks.js";
import { isWritten, type Message, personOf } from "./text.js";

/** How many cards, notices and system messages are paged through before the search ends. */
const MAX_SKIPPED = 1000;

const NO_PERMISSION = "I can't read this channel's history. An admin can give me Read Message History here.";
const NO_INTENT =
  "Discord hides other people's messages from me. Whoever runs Errand can switch on Message Content Intent on the Bot page of the Developer Portal, and restart it.";

type Range = Parameters<Workspace["readHistory"]>[2];

export type Span = Required<Omit<Range, "thread">>;

/** Reads what was said, without Errand's cards, checklists and notices. */
export class History {
  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly gateway: Gateway,
  ) {}

  /**
   * A thread's first message and its latest hundred; outside a thread, the message replied to. If that
   * first message is an approval card, it is what is being talked about, and is not left out. What the
   * event itself quotes is.
   */
  async before(event: MessageEvent): Promise<Remark[]> {
    const { address, repliesTo, repliedTo } = event;
    if (repliesTo && repliedTo) return [];
    const messages = await this.fetchEarlier(event);
    const [first] = messages;
    const isSubject = first && (repliesTo !== undefined || first.id === address.thread);
    const card = isSubject ? await cardAround(this.api, this.directory, first, event.place) : [];
    const isUntitled = event.hasEarlier && !repliesTo && !(isSubject && isWritten(first));
    const thread = isUntitled && address.thread && (await this.directory.channel(address.thread));
    const unquoted = messages.filter((message) => linkToMessage(message, this.directory) !== repliedTo?.link);
    return [...(thread ? [await this.titleOf(thread)] : card), ...this.talkIn(unquoted)];
  }

  async within(place: Place, address: Address, range: Range): Promise<Remark[]> {
    const { since = 0, until = Number.POSITIVE_INFINITY, limit } = range;
    const threadId = range.thread ? address.thread : undefined;
    // A thread that has had no answer yet does not exist.
    const thread = threadId ? await this.directory.channel(threadId) : undefined;
    if (address.channel !== place.channel || (thread && thread.parentId !== place.channel)) {
      throw new RefusedError("I read only the channel where I was asked.");
    }
    const channel = await this.readableByBot(place.channel);
    if (!threadId && !holdsMessages(channel)) {
      throw new RefusedError("A forum has no messages outside its posts. I can read this post.");
    }
    const source = threadId ? thread : channel;
    const { messages = [], isCut } = source ? await this.latest(source, { since, until, limit }) : {};
    // Only a forum keeps a thread's first message in the thread.
    const needsStarter = threadId && !isCut && timeOf(threadId) >= since && timeOf(threadId) <= until;
    const starter = needsStarter ? await this.one(channel.id, threadId) : [];
    for (const message of starter) this.checkLegible(message, channel);
    return this.talkIn([...starter, ...messages]).slice(-limit);
  }

  async readableByBot(channelId: string): Promise<Channel> {
    const channel = await this.directory.channel(channelId);
    // Without the permission, Discord answers as if nothing had been said.
    if (!channel || !this.directory.allowsHistory(channel)) throw new RefusedError(NO_PERMISSION);
    return channel;
  }

  checkLegible(message: Message, { serverId }: Channel): void {
    if (serverId && isWritten(message) && this.gateway.withholds(message)) throw new RefusedError(NO_INTENT);
  }

  /** Oldest first. `isCut` says that the span has more. */
  async latest(
    channel: Channel,
    { since, until, limit }: Span,
    request?: Request,
  ): Promise<{ messages: Message[]; isCut: boolean }> {
    const messages: Message[] = [];
    let skipped = 0;
    for await (const message of this.newestFirst(channel, until, request)) {
      const at = timeOf(message.id);
      if (at < since) break;
      if (at > until) continue;
      this.checkLegible(message, channel);
      const isKept = isTalk(message, this.directory);
      if (isKept ? messages.length >= limit : skipped >= MAX_SKIPPED) return { messages, isCut: true };
      if (isKept) messages.unshift(message);
      else skipped += 1;
    }
    return { messages, isCut: false };
  }

  /** What a thread is about: its first message, or else its title. */
  async opening(thread: Channel, request?: Request): Promise<Remark[]> {
    const [starter] = await this.starterOf(thread, request);
    if (starter) this.checkLegible(starter, thread);
    const remarks = starter && isWritten(starter) ? remarksIn(starter, this.directory) : [];
    return remarks.length > 0 ? remarks : [await this.titleOf(thread)];
  }

  /** Empty if it is gone. */
  async one(channelId: string, messageId: string, request?: Request): Promise<Message[]> {
    const handle = handleOf({ channel_id: channelId, id: messageId });
    const message = await unlessRefused(this.api.message(handle, request));
    return message ? [message] : [];
  }

  private talkIn(messages: Message[]): Remark[] {
    return messages
      .filter((message) => isTalk(message, this.directory))
      .flatMap((message) => remarksIn(message, this.directory));
  }

  private async *newestFirst(channel: Channel, until: number, request?: Request): AsyncGenerator<Message> {
    let before = until < Date.now() ? idAt(until + 1) : undefined;
    for (;;) {
      const page = await unlessRefused(this.api.messages(channel.id, before ? { before } : {}, request));
      // A thread may just have been deleted.
      if (!page && !isThread(channel)) throw new RefusedError(NO_PERMISSION);
      yield* page?.toReversed() ?? [];
      before = page?.[0]?.id;
      if (!page || page.length < PAGE_SIZE) break;
    }
  }

  private async fetchEarlier({ key, address, hasEarlier, repliesTo }: MessageEvent): Promise<Message[]> {
    const { channel, thread } = address;
    const before = idInKey(key);
    if (!hasEarlier || !before) return [];
    if (repliesTo) return this.one(channel, parseHandle(repliesTo).messageId);

    const page = (await unlessRefused(this.api.messages(thread ?? channel, { before }))) ?? [];
    if (!thread || page.some(({ id }) => id === thread)) return page;
    return [...(await this.starterOf({ id: thread, parentId: channel })), ...page];
  }

  /** It has the thread's id, and lies in the parent channel, but in a forum in the thread. */
  private starterOf(
    { id, parentId = id }: Pick<Channel, "id" | "parentId">,
    request?: Request,
  ): Promise<Message[]> {
    const parent = this.directory.cachedChannel(parentId);
    return this.one(parent && !holdsMessages(parent) ? id : parentId, id, request);
  }

  private async titleOf({ id, name = "", ownerId = "", serverId }: Channel): Promise<Remark> {
    const owner = await this.directory.user(ownerId, serverId).catch(() => undefined);
    return {
      at: timeOf(id),
      author: owner ? personOf(owner, owner.member) : { id: ownerId, name: ownerId },
      text: `[thread: ${name}]`,
      link: linkToMessage({ id, channel_id: id }, this.directory),
    };
  }
}
