import type { Intake } from "../../ports/adapter.js";
import { messageOf } from "../../ports/errors.js";
import type { MessageEvent, Place } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { DEDUPLICATION_MS } from "../../ports/store.js";
import type { Deletion } from "./deletions.js";
import type { Delivery } from "./delivery.js";
import { type Channel, type Directory, isThread } from "./directory.js";
import type { Gateway } from "./gateway.js";
import { runOrGiveUp } from "./giving-up.js";
import { idAt, keyFor, timeOf } from "./ids.js";
import type { MessageReader } from "./messages.js";
import { noticePart } from "./render.js";
import type { Replay } from "./replay.js";
import type { Message } from "./text.js";

const STORE_CHECK_KEY = "store-check";
const CANNOT_READ =
  "I can't read that message. Please mention me (not my role), or reply to one of my messages with the ping on.";

export interface HandoverParts {
  gateway: Gateway;
  directory: Directory;
  reader: MessageReader;
  delivery: Delivery;
  log: Log;
}

/** Gives the agent one message or deletion. */
export class Handover {
  constructor(
    private readonly intake: Intake,
    private readonly replay: Replay,
    private readonly parts: HandoverParts,
    private readonly stopping: AbortSignal,
  ) {}

  retract({ channelId, find }: Deletion): Promise<void> {
    return this.persist({ channel: channelId }, async (at) => {
      for (const { place, key } of await find()) {
        at(place);
        await this.intake.retract?.(place, key);
      }
    });
  }

  take(message: Message, known?: Channel, change?: Pick<MessageEvent, "edited">): Promise<void> {
    const { directory, reader } = this.parts;
    return this.persist({ channel: message.channel_id, message: message.id }, async (at) => {
      // By now the agent may have forgotten that it took an older message already.
      if (!reader.isFromOthers(message) || Date.now() - timeOf(message.id) >= DEDUPLICATION_MS) return;
      const channel = known ?? (await directory.channel(message.channel_id));
      if (!channel || !reader.mayConcernBot(message, channel)) return;
      const event = { ...(await reader.toEvent(message, channel)), ...change };
      at(event.place);
      await this.store(message, event, channel);
    });
  }

  /** Rejects only in an outage. Giving up is per message, since one job may replay many. */
  private async persist(ids: object, job: (at: (place: Place) => void) => Promise<void>): Promise<void> {
    let place: Place | undefined;
    const at = (found: Place): void => {
      place = found;
    };
    // A write, and a read of this conversation, which may be on another node.
    const checkStore = (): Promise<unknown> =>
      Promise.all([this.intake.once(STORE_CHECK_KEY), place && this.intake.inspect(place)]);
    const failure = await runOrGiveUp(() => job(at), checkStore, this.stopping);
    if (!failure) return;
    this.parts.log.error(
      { ...ids, error: messageOf(failure.error) },
      "Gave up on a Discord message that keeps failing while the store works",
    );
  }

  private async store(message: Message, event: MessageEvent, channel: Channel): Promise<void> {
    if (channel.serverId && this.parts.gateway.withholds(message)) return this.askForMention(event, channel);
    if (!event.addressed && !event.text && !event.attachments && !event.embeds) return;
    if (!(await this.intake.accept(event))) return;
    const followed = event.place.direct || isThread(channel) ? channel.id : event.place.thread;
    // What was said between a message and its edit must not be replayed as if it followed the request.
    const position = event.edited ? idAt(Date.parse(message.edited_timestamp ?? "")) : message.id;
    if (followed) await this.replay.advance(followed, position);
  }

  /** Once for each thread of Errand's, and once for each message that was plainly meant for it. */
  private async askForMention(event: MessageEvent, channel: Channel): Promise<void> {
    const { directory, delivery, log } = this.parts;
    const isErrands = this.replay.knows(channel.id) || channel.ownerId === directory.botId;
    if (!event.addressed && (!isErrands || event.mentions.length > 0)) return;
    const key = `${event.addressed ? event.key : keyFor(channel.id)}:unreadable`;
    if (!(await this.intake.once(key))) return;
    await delivery
      .post({ to: event.address, key, part: noticePart(CANNOT_READ) })
      .catch((error) => log.warn({ error: messageOf(error) }, "Could not ask for a mention on Discord"));
  }
}
