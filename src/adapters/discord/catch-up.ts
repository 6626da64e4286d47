import { type APIThreadChannel, ChannelType } from "discord.js";
import PQueue from "p-queue";
import type { Excerpt, HistoryQuery } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Person, Place, Remark } from "../../ports/events.js";
import { plural } from "../../util/wording.js";
import type { Api, Request } from "./api.js";
import { type Channel, type Directory, holdsMessages, holdsThreads, isThread } from "./directory.js";
import type { History, Span } from "./history.js";
import { timeOf } from "./ids.js";
import { linkToMessage } from "./links.js";
import { remarksIn } from "./remarks.js";
import type { Sources } from "./sources.js";
import { archivedThreads, lastActiveAt, openThreads } from "./thread-lists.js";

const MAX_THREADS = 200;
const MAX_REPLIES = 300;
/** Leaves some of Discord's 50 requests a second to answers. */
const THREADS_AT_ONCE = 3;
const ALL_TIME = { since: 0, until: Number.POSITIVE_INFINITY, limit: MAX_REPLIES };

interface Parts {
  api: Api;
  directory: Directory;
  history: History;
  sources: Sources;
}

export async function catchUp(
  parts: Parts,
  requester: Person,
  from: Place,
  { target, since = ALL_TIME.since, until = ALL_TIME.until, limit, deadline }: HistoryQuery,
  signal: AbortSignal,
): Promise<Excerpt> {
  const source = target === undefined ? undefined : await parts.sources.resolve(requester.id, from, target);
  const channel = await parts.history.readableByBot(source?.channel.id ?? from.channel);
  const reading = new Reading(parts, { deadline, signal });
  const remarks = source?.messageId
    ? await reading.around(channel, source.messageId)
    : await reading.within(channel, { since, until, limit });
  return { remarks: remarks.sort((a, b) => a.at - b.at), gaps: reading.gaps };
}

/** One catch-up, with what it has had to leave out. */
class Reading {
  readonly gaps: string[] = [];

  constructor(
    private readonly parts: Parts,
    private readonly request: Request & { deadline: number },
  ) {}

  /** A message with its thread, whatever their age. */
  async around(channel: Channel, messageId: string): Promise<Remark[]> {
    const { directory, history } = this.parts;
    const [message] = await history.one(channel.id, messageId, this.request);
    if (!message) throw new RefusedError("That message has been deleted, or the link is wrong.");
    history.checkLegible(message, channel);
    const linked = remarksIn(message, directory);
    if (!isThread(channel)) {
      // A thread has the id of the message that it is under.
      const thread = holdsThreads(channel) && (await directory.channel(messageId));
      return thread ? withReplies(linked, await this.replies(thread, ALL_TIME)) : linked;
    }
    const replies = await this.replies(channel, ALL_TIME);
    const isRead = messageId === channel.id || replies.some(({ link }) => link === linked[0]?.link);
    return withReplies(
      await history.opening(channel, this.request),
      isRead ? replies : [...linked, ...replies],
    );
  }

  async within(channel: Channel, span: Span): Promise<Remark[]> {
    const { directory, history } = this.parts;
    if (isThread(channel) && channel.type !== ChannelType.PrivateThread) {
      return withReplies(await history.opening(channel, this.request), await this.replies(channel, span));
    }
    const { messages, isCut } = holdsMessages(channel)
      ? await history.latest(channel, span, this.request)
      : { messages: [], isCut: false };
    const oldestAt = messages[0] && timeOf(messages[0].id);
    if (isCut)
      this.gaps.push(`Only the latest ${plural(messages.length, "message")} outside threads were read.`);

    const top = new Map(messages.map((message) => [message.id, remarksIn(message, directory)]));
    // A range with no start goes back as far as those messages do.
    const since = span.since || (isCut && oldestAt) || 0;
    const threads = holdsThreads(channel) ? await this.activeThreads(channel, { ...span, since }) : [];
    await this.each(threads, async (thread) => {
      const replies = await this.replies(thread, { ...span, since, limit: MAX_REPLIES });
      const isNewPost = !holdsMessages(channel) && timeOf(thread.id) >= since;
      if (replies.length === 0 && !isNewPost) return;
      const read = top.get(thread.id);
      top.set(
        thread.id,
        withReplies(read?.length ? read : await history.opening(thread, this.request), replies),
      );
    });
    // By id, which also orders those of one millisecond.
    return [...top].sort(([a], [b]) => Number(BigInt(a) - BigInt(b))).flatMap(([, remarks]) => remarks);
  }

  /** The most lately active first. */
  private async activeThreads(channel: Channel, { since, until }: Span): Promise<APIThreadChannel[]> {
    const { api } = this.parts;
    const [open, archived] = await Promise.all([
      openThreads(api, channel, this.request).catch(() => undefined),
      archivedThreads(api, channel, since, this.request).catch(() => undefined),
    ]);
    this.request.signal?.throwIfAborted();
    if (!open) this.gaps.push("Discord did not list the open threads, so they were not read.");
    if (!archived) this.gaps.push("Discord did not list the archived threads, so they were not read.");
    if (archived?.isCut)
      this.gaps.push(
        `Only the latest ${plural(archived.threads.length, "archived thread")} were looked through.`,
      );

    // One that is archived between the two requests is in both lists.
    const all = new Map([...(open ?? []), ...(archived?.threads ?? [])].map((thread) => [thread.id, thread]));
    const active = [...all.values()]
      .filter((thread) => lastActiveAt(thread) >= since && timeOf(thread.id) <= until)
      .sort((a, b) => lastActiveAt(b) - lastActiveAt(a));
    if (active.length > MAX_THREADS) {
      this.gaps.push(
        `Of ${plural(active.length, "active thread")}, only the latest ${MAX_THREADS} were read.`,
      );
    }
    return active.slice(0, MAX_THREADS);
  }

  /** A thread that cannot be read in time is a gap, and the rest are still worth having. */
  private async each(threads: APIThreadChannel[], read: (thread: Channel) => Promise<void>): Promise<void> {
    const { signal, deadline } = this.request;
    const unread: APIThreadChannel[] = [];
    const refusals: RefusedError[] = [];
    const attempt = async (thread: APIThreadChannel): Promise<void> => {
      if (signal?.aborted || Date.now() >= deadline || refusals.length > 0) return void unread.push(thread);
      await read(this.parts.directory.note(thread)).catch((error: unknown) =>
        error instanceof RefusedError ? refusals.push(error) : unread.push(thread),
      );
    };
    await new PQueue({ concurrency: THREADS_AT_ONCE }).addAll(threads.map((thread) => () => attempt(thread)));
    signal?.throwIfAborted();
    if (refusals[0]) throw refusals[0];
    if (unread.length === 0) return;
    const some = unread.slice(0, 10).map(({ id }) => `<#${id}>`);
    this.gaps.push(
      `Discord did not give ${plural(unread.length, "active thread")} in time, such as ${some.join(", ")}.`,
    );
  }

  private async replies(thread: Channel, span: Span): Promise<Remark[]> {
    const { directory, history } = this.parts;
    const { messages, isCut } = await history.latest(thread, span, this.request);
    const replies = messages.filter(({ id }) => id !== thread.id);
    if (isCut && replies[0]) {
      this.gaps.push(
        `In <#${thread.id}>, the replies before ${linkToMessage(replies[0], directory)} were not read.`,
      );
    }
    return replies.flatMap((message) => remarksIn(message, directory));
  }
}

function withReplies([first, ...shown]: Remark[], replies: Remark[]): Remark[] {
  return first ? [{ ...first, ...(replies.length > 0 && { replies }) }, ...shown] : replies;
}
