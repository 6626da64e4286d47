import type { WebClient } from "@slack/web-api";
import type { Address, MessageEvent, Person, Remark } from "../../agent/ports/events.js";
import type { Directory } from "./directory.js";
import type { Identity } from "./identity.js";
import { millisOf } from "./ids.js";
import { isStreamable, labelOf } from "./label.js";
import { type SlackMessage, wireTextOf } from "./message-text.js";
import { readWireText } from "./wire-text.js";

const PAGE_SIZE = 999;
const MAX_PAGES = 5;
const MAX_REPLIES = 50;
const MAX_REMARK_LENGTH = 4000;
/** How far this machine's clock may run ahead of Slack's. A key is proof; a stream's time is only a hint. */
const KEY_SKEW_MS = 5 * 60_000;
const STREAM_SKEW_MS = 3000;

type Posted = SlackMessage & { ts: string };

/** Reads back what is in a thread or channel. */
export class History {
  constructor(
    private readonly client: WebClient,
    private readonly directory: Directory,
    private readonly self: () => Promise<Identity>,
  ) {}

  async readThread({ address }: MessageEvent): Promise<Remark[]> {
    const latest = address.hints?.ts;
    if (!address.thread || !latest) return [];
    const [self, messages] = await Promise.all([this.self(), this.#read(address, { latest })]);
    const said = messages.filter((message) => {
      const isOwnAside = message.bot_id === self.bot && (labelOf(message)?.kind ?? "text") !== "text";
      return message.ts !== latest && !isOwnAside && message.subtype !== "tombstone" && wireTextOf(message);
    });
    const kept = said.filter(({ ts }, index) => ts === address.thread || index >= said.length - MAX_REPLIES);
    return Promise.all(kept.map((message) => this.#remarkOf(message, self)));
  }

  /** `isTaken` says whether a stream is known to hold some other key's text. */
  async find(
    to: Address,
    key: string,
    since: number,
    isTaken: (id: string) => boolean,
  ): Promise<string | undefined> {
    const oldest = (Math.max(0, since - KEY_SKEW_MS) / 1000).toFixed(6);
    const [self, messages] = await Promise.all([this.self(), this.#read(to, { oldest })]);
    const own = messages.filter((message) => message.bot_id === self.bot);
    const labelled = own.find((message) => labelOf(message)?.key === key);
    if (labelled || !isStreamable(key)) return labelled?.ts;

    // A stream takes metadata only when it stops. Until then, ours is the one that began at that time.
    const streams = own.filter(
      (message) => message.streaming_state && !labelOf(message) && !isTaken(message.ts),
    );
    const stream =
      streams.find(({ ts }) => millisOf(ts) >= since) ??
      streams.findLast(({ ts }) => millisOf(ts) >= since - STREAM_SKEW_MS);
    return stream?.ts;
  }

  /** Oldest first. Slack repeats a thread's parent on each page, whatever the range. */
  async #read({ channel, thread }: Address, range: { oldest?: string; latest?: string }): Promise<Posted[]> {
    const found = new Map<string, Posted>();
    let cursor: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const query = { channel, ...range, cursor, limit: PAGE_SIZE, include_all_metadata: true };
      const page = thread
        ? await this.client.conversations.replies({ ...query, ts: thread })
        : await this.client.conversations.history(query);
      for (const { ts, ...message } of page.messages ?? []) if (ts) found.set(ts, { ...message, ts });
      cursor = page.response_metadata?.next_cursor;
      if (!cursor) break;
    }
    return [...found.values()].sort((a, b) => Number(a.ts) - Number(b.ts));
  }

  async #remarkOf(message: Posted, self: Identity): Promise<Remark> {
    const [author, { text }] = await Promise.all([
      this.#authorOf(message, self),
      this.directory.fillNames(readWireText(wireTextOf(message))),
    ]);
    const cut = text.slice(0, MAX_REMARK_LENGTH).replace(/[\ud800-\udbff]$/, "");
    return { at: millisOf(message.ts), author, text: cut.length < text.length ? `${cut}…` : text };
  }

  async #authorOf({ bot_id, bot_profile, username, user = "" }: Posted, self: Identity): Promise<Person> {
    if (bot_id === self.bot) return { id: self.user, name: self.name };
    if (bot_id) return { id: bot_id, name: username ?? bot_profile?.name ?? bot_id };
    return this.directory.person(user);
  }
}
