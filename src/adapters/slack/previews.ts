import { LRUCache } from "lru-cache";
import { DeliveryError, isRateLimit, type Parcel } from "../../ports/adapter.js";
import type { Address } from "../../ports/events.js";
import { ignoring, isRefusal, Refusal } from "./client.js";
import { type Delivery, STREAM_ENDED } from "./delivery.js";
import type { Draft, Drafts } from "./drafts.js";
import { settledPart } from "./escape.js";
import type { History } from "./history.js";
import { isDirect } from "./ids.js";
import { isStreamable } from "./label.js";
import { markdownOf, type SlackPart } from "./render.js";

type SlackParcel = Parcel<SlackPart>;

/** Takes a message from its first preview to its final text: by a stream if it can, else by edits. */
export class Previews {
  readonly #refusesStreams = new LRUCache<string, true>({ max: 1000, ttl: 10 * 60_000 });

  constructor(
    private readonly delivery: Delivery,
    private readonly history: History,
    private readonly drafts: Drafts,
  ) {}

  async show(parcel: SlackParcel, knownId: string | undefined): Promise<string | undefined> {
    try {
      const id = knownId ?? (await this.#recover(parcel));
      if (id === undefined) return await this.#begin(parcel);
      return (await this.#advance(parcel, id)) ? id : undefined;
    } catch (error) {
      if (isRateLimit(error)) return undefined;
      throw error;
    }
  }

  async finish(parcel: SlackParcel, id: string): Promise<void> {
    // An upload that was found again is already whole.
    if (parcel.part.file) return;
    const draft = this.drafts.byKey.get(parcel.key);
    const rest = draft?.id === id ? unstreamed(draft, markdownOf(parcel.part)) : undefined;
    const done =
      draft &&
      rest !== undefined &&
      (await this.#extend(draft, () => this.delivery.stopStream(parcel, id, rest)));
    if (!done) await this.#rewrite(parcel, id, draft);
    this.drafts.byKey.delete(parcel.key);
  }

  find(to: Address, key: string, since: number): Promise<string | undefined> {
    return this.history.find(to, key, since, (id) => (this.drafts.keyOf(id) ?? key) !== key);
  }

  /** Frees the quota that was kept for a message which will get no final edit. */
  forget(key: string | undefined): void {
    if (key !== undefined) this.drafts.byKey.delete(key);
  }

  /** The message of an earlier attempt whose reply never came. */
  async #recover({ to, key }: SlackParcel): Promise<string | undefined> {
    const draft = this.drafts.byKey.get(key);
    if (!draft) return undefined;
    draft.id ??= await this.find(to, key, draft.shownAt);
    if (draft.id === undefined) this.forget(key);
    return draft.id;
  }

  async #begin(parcel: SlackParcel): Promise<string | undefined> {
    const { to, key } = parcel;
    const { thread, channel } = to;
    const text = settledPart(markdownOf(parcel.part) ?? "");
    if (!text) return undefined;
    const hasRecipient = isDirect(channel) || to.hints?.user !== undefined;
    const canStream = isStreamable(key) && hasRecipient && !this.#refusesStreams.has(channel);
    if (thread && canStream && this.drafts.mayStream()) {
      try {
        return await this.#create(key, text, () => this.delivery.startStream({ ...to, thread }, text));
      } catch (error) {
        if (error instanceof Refusal) this.#refusesStreams.set(channel, true);
        else if (!isRateLimit(error)) throw error;
      }
    }
    return this.drafts.mayPost(to)
      ? this.#create(key, undefined, () => this.delivery.post(parcel))
      : undefined;
  }

  /** Registers the draft before it calls, so that previews which start together see each other's reserve. */
  async #create(key: string, streamed: string | undefined, send: () => Promise<string>): Promise<string> {
    const draft: Draft = { mode: streamed ? "stream" : "edits", shownAt: Date.now() };
    this.drafts.byKey.set(key, draft);
    try {
      const id = await send();
      Object.assign(draft, { id, streamed });
      return id;
    } catch (error) {
      if (error instanceof DeliveryError) this.forget(key);
      throw error;
    }
  }

  /** Whether the message now shows this text. */
  async #advance(parcel: SlackParcel, id: string): Promise<boolean> {
    const known = this.drafts.byKey.get(parcel.key);
    const draft: Draft = known && (known.id ?? id) === id ? known : { mode: "edits", shownAt: 0 };
    this.drafts.byKey.set(parcel.key, Object.assign(draft, { id }));
    if (draft.mode === "halted") return false;

    const text = settledPart(markdownOf(parcel.part) ?? "");
    if (draft.streamed?.startsWith(text)) return true;
    const rest = unstreamed(draft, text);
    if (!(rest === undefined ? this.drafts.mayUpdate(draft) : this.drafts.mayAppend(draft))) return false;
    draft.shownAt = Date.now();
    if (rest === undefined) {
      await this.#rewrite(parcel, id, draft);
      return true;
    }
    const appended = await this.#extend(draft, () => this.delivery.appendStream(parcel.to, id, rest));
    if (appended) draft.streamed = text;
    return appended;
  }

  /** Adds to a stream. False if Slack refuses, after which only a rewrite can bring it up to date. */
  async #extend(draft: Draft, send: () => Promise<void>): Promise<boolean> {
    try {
      await send();
      return true;
    } catch (error) {
      if (!isRateLimit(error)) draft.streamed = undefined;
      if (!(error instanceof Refusal) || error.code === "message_gone") throw error;
      if (isRefusal(error, "stopped_by_user")) draft.mode = "halted";
      if (isRefusal(error, "message_not_in_streaming_state")) draft.mode = "edits";
      return false;
    }
  }

  async #rewrite(parcel: SlackParcel, id: string, draft: Draft | undefined): Promise<void> {
    if (draft?.mode === "stream") {
      draft.streamed = undefined;
      await this.delivery.stopStream(parcel, id).catch(ignoring(...STREAM_ENDED, "msg_too_long"));
      draft.mode = "edits";
    }
    await this.delivery.overwrite(parcel, id);
  }
}

/**
 * What the stream lacks of this text, if the text continues it. A stream thus only ever holds the
 * start of a text that was escaped as a whole, and no token can form across two chunks.
 */
function unstreamed({ streamed }: Draft, text: string | undefined): string | undefined {
  return streamed !== undefined && text?.startsWith(streamed) ? text.slice(streamed.length) : undefined;
}
