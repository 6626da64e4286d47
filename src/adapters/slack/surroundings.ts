import type { WebClient } from "@slack/web-api";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../ports/errors.js";
import type { Attachment, MessageEvent, Remark } from "../../ports/events.js";
import type { Log } from "../../ports/log.js";
import { pause } from "../../util/async.js";
import { MINUTE_MS } from "../../util/time.js";
import { embedsOf } from "./embeds.js";
import { type Identity, isOwn } from "./identity.js";
import { keyOf } from "./ids.js";
import { lines } from "./message-text.js";
import { boundsOf, readMessages } from "./pages.js";
import { isRemark, type Remarks } from "./remarks.js";
import { transcriptOf } from "./transcripts.js";

/** Slack adds previews after it has sent the message, and never says that none will come. */
const UNFURL_MS = 1200;

/** What a person sees in and above their message that its event does not hold. */
export class Surroundings {
  /** For each DM, the thread that its person last wrote in, and with which message they went there. */
  readonly #current = new LRUCache<string, { thread: string; since: string }>({
    max: 10_000,
    ttl: 10 * MINUTE_MS,
  });

  constructor(
    private readonly client: WebClient,
    private readonly remarks: Remarks,
    private readonly self: () => Promise<Identity>,
    private readonly log: Log,
  ) {}

  /** Never rejects: what cannot be had is left out. */
  async add(message: MessageEvent): Promise<MessageEvent> {
    const { channel, hints: { ts } = {} } = message.address;
    // A schedule's run has an address too, but is no message of Slack's.
    if (!ts || message.key !== keyOf(channel, ts) || message.person.app) return message;
    const shrug = (error: unknown): undefined =>
      void this.log.warn({ error: messageOf(error) }, "Could not read all that a Slack message shows");
    const [late, repliedTo, spoken] = await Promise.all([
      this.#lateEmbeds(message, ts).catch(shrug),
      this.#repliedTo(message, ts).catch(shrug),
      this.#withTranscripts(message).catch(shrug),
    ]);
    const embeds = await Promise.all(
      (late ?? message.embeds ?? []).map((embed) => this.remarks.named(embed)),
    );
    return { ...message, ...spoken, ...(repliedTo && { repliedTo }), ...(embeds.length > 0 && { embeds }) };
  }

  async #lateEmbeds(
    { text, at, address, embeds = [] }: MessageEvent,
    ts: string,
  ): Promise<Remark[] | undefined> {
    if (new Set(text.match(/https?:\/\/\S+/g)).size <= embeds.length) return undefined;
    // The event that brings a preview may go to another replica, so the message is read again.
    await pause(Math.max(0, Math.min(UNFURL_MS, at + UNFURL_MS - Date.now())));
    const { messages } = await readMessages(this.client, address, boundsOf(at, at));
    const posted = messages.find((each) => each.ts === ts);
    return posted && embedsOf(posted);
  }

  /** A DM is one conversation, so only going back to a thread says which of its messages is meant. */
  async #repliedTo({ place, address }: MessageEvent, ts: string): Promise<Remark | undefined> {
    const { channel, thread = ts } = address;
    if (!place.direct) return undefined;
    const current = this.#current.get(channel);
    if (current?.thread === thread && current.since < ts) return undefined;
    this.#current.set(channel, { thread, since: ts });
    if (thread === ts) return undefined;

    const [self, { messages }] = await Promise.all([
      this.self(),
      readMessages(this.client, address, { latest: ts }),
    ]);
    const [parent] = messages;
    const answer = messages.findLast((message) => isOwn(message, self) && isRemark(message, self));
    const meant = parent && isOwn(parent, self) ? parent : (answer ?? parent);
    return meant && (await this.remarks.of(meant))[0];
  }

  /** A clip that someone records is their own words, so its transcript takes its place. */
  async #withTranscripts({ text, attachments = [] }: MessageEvent): Promise<Partial<MessageEvent>> {
    const transcribe = (file: Attachment): Promise<string | undefined> | undefined =>
      file.source.clip ? transcriptOf(this.client, file) : undefined;
    const transcripts = await Promise.all(attachments.map(transcribe));
    if (!transcripts.some(Boolean)) return {};
    return {
      text: lines([text, ...transcripts.map((words) => words && `[said in a clip: ${words}]`)]),
      attachments: attachments.filter((_file, index) => !transcripts[index]),
    };
  }
}
