import type { WebClient } from "@slack/web-api";
import type { Workspace } from "../../ports/adapter.js";
import type { Address, MessageEvent, Remark } from "../../ports/events.js";
import { ignoring } from "./client.js";
import { type Identity, isOwn } from "./identity.js";
import { millisOf, tsOf } from "./ids.js";
import { approvalKeyOf, isStreamable, labelOf } from "./label.js";
import type { Posted } from "./message-text.js";
import { type Bounds, boundsOf, readMessages, type Where } from "./pages.js";
import { isRemark, type Remarks } from "./remarks.js";

const MAX_REPLIES = 50;
/** How far this machine's clock may run ahead of Slack's. A key is proof; a stream's time is only a hint. */
const KEY_SKEW_MS = 5 * 60_000;
const STREAM_SKEW_MS = 3000;
/** How far apart the messages of one card are looked for. */
const CARD_SPREAD_MS = 10 * 60_000;

/** Reads back what is in a thread or channel. */
export class History {
  constructor(
    private readonly client: WebClient,
    private readonly remarks: Remarks,
    private readonly self: () => Promise<Identity>,
  ) {}

  async readThread({ address }: MessageEvent): Promise<Remark[]> {
    const latest = address.hints?.ts;
    if (!address.thread || !latest) return [];
    const [self, messages] = await Promise.all([this.self(), this.#read(address, { latest })]);
    const said = messages.filter((message) => message.ts !== latest && isRemark(message, self));
    const kept = said.filter(({ ts }, index) => ts === address.thread || index >= said.length - MAX_REPLIES);
    const parent = messages.find(({ ts }) => ts === address.thread);
    const card = parent ? await this.#cardAround(address, parent, self) : [];
    const remarks = await Promise.all([
      ...card.map((part) => this.remarks.of(part, Number.POSITIVE_INFINITY)),
      ...kept.map((message) => this.remarks.of(message)),
    ]);
    return remarks.flat();
  }

  async readLatest(where: Where, range: Parameters<Workspace["readHistory"]>[2]): Promise<Remark[]> {
    const { since = 0, until = Date.now() + KEY_SKEW_MS, limit } = range;
    const self = await this.self();
    const isWanted = (message: Posted): boolean =>
      millisOf(message.ts) >= since && millisOf(message.ts) <= until && isRemark(message, self);
    // A channel comes newest first, but a thread must be read to its end.
    const messages = await this.#read(
      where,
      boundsOf(since, until),
      (found) => !where.thread && found.filter(isWanted).length >= limit,
    );
    const kept = messages.filter(isWanted).filter((_message, index, all) => index >= all.length - limit);
    return (await Promise.all(kept.map((message) => this.remarks.listed(message)))).flat().slice(-limit);
  }

  /**
   * `isTaken` says whether a stream is known to hold some other key's text. Later posts with the same
   * key are deleted: whoever made one may never have learned its id.
   */
  async find(
    to: Address,
    key: string,
    since: number,
    isTaken: (id: string) => boolean,
  ): Promise<string | undefined> {
    const oldest = tsOf(since - KEY_SKEW_MS);
    const [self, messages] = await Promise.all([this.self(), this.#read(to, { oldest })]);
    const own = messages.filter((message) => isOwn(message, self));
    const [labelled, ...doubles] = own.filter((message) => labelOf(message)?.key === key);
    for (const { ts } of doubles) {
      await this.client.chat.delete({ channel: to.channel, ts }).catch(ignoring("message_not_found"));
    }
    if (labelled || !isStreamable(key)) return labelled?.files?.[0]?.id ?? labelled?.ts;

    // A stream takes metadata only when it stops. Until then, ours is the one that began at that time.
    const streams = own.filter(
      (message) => message.streaming_state && !labelOf(message) && !isTaken(message.ts),
    );
    const stream =
      streams.find(({ ts }) => millisOf(ts) >= since) ??
      streams.findLast(({ ts }) => millisOf(ts) >= since - STREAM_SKEW_MS);
    return stream?.ts;
  }

  /** All the messages of the approval card that this top-level message is part of, if it is. */
  async #cardAround({ channel }: Where, part: Posted, self: Identity): Promise<Posted[]> {
    const cardOf = (message: Posted): string | undefined =>
      isOwn(message, self) ? approvalKeyOf(message) : undefined;
    const card = cardOf(part);
    if (!card) return [];
    const at = millisOf(part.ts);
    const range = { oldest: tsOf(at - CARD_SPREAD_MS), latest: tsOf(at + CARD_SPREAD_MS) };
    const nearby = await this.#read({ channel }, range).catch(() => []);
    const parts = nearby.filter((message) => cardOf(message) === card);
    return parts.length > 0 ? parts : [part];
  }

  async #read(where: Where, bounds: Bounds, isEnough?: (found: Posted[]) => boolean): Promise<Posted[]> {
    return (await readMessages(this.client, where, bounds, { isEnough })).messages;
  }
}
