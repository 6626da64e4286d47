import { isDeepStrictEqual } from "node:util";
import { type Adapter, DeliveryError, type Parcel } from "../../ports/adapter.js";
import { pause } from "../../util/async.js";
import { blobsOf } from "../blobs/blobs.js";
import { contentOf } from "../blobs/files.js";
import { adapterFor, type Job } from "../runtime/services.js";
import { newestVersion } from "./sent.js";
import type { DeliveryOutcome, OutboxMessage } from "./state.js";

const RESTORE_TRIES = 5;

const RESTORE_RETRY_MS = 1000;

/**
 * Carries one message. Each part's id is committed before the next part is posted, so after a crash
 * or a lost reply at most one post is unaccounted for, and the platform is searched for that one.
 */
export class Sender {
  readonly ids: string[];
  finishedParts: number;
  #unsure: boolean;
  readonly #previewed: unknown[] = [];
  /** A post whose id has not been committed yet, or is not known. */
  #unrecorded: { key: string; id?: string } | undefined;

  constructor(
    private readonly message: OutboxMessage,
    private readonly job: Job,
  ) {
    this.ids = [...message.ids];
    this.finishedParts = message.finishedParts;
    this.#unsure = message.unsure;
  }

  get postedAt(): number | undefined {
    const id = this.ids.at(-1);
    const time = id === undefined ? undefined : this.#adapter.timeOf?.(id);
    return Number.isFinite(time) ? time : undefined;
  }

  get #adapter(): Adapter {
    return adapterFor(this.job, this.message.to.platform);
  }

  async deliver(): Promise<void> {
    const { to, key, onlyFor } = this.message;
    const content = await contentOf(
      this.message,
      this.#adapter,
      blobsOf(this.job.store, this.job.conversationId),
    );
    if (onlyFor !== undefined && content) {
      await this.job.confirm();
      return this.#adapter.whisper(to, onlyFor, content.markdown, key);
    }
    await this.#recoverLostPost();
    const parts = content ? this.#adapter.render(content) : [];
    for (; this.finishedParts < parts.length; this.finishedParts++) {
      const index = this.finishedParts;
      const parcel = this.#parcel(index, parts[index]);
      const id = this.ids[index];
      await this.job.confirm();
      if (id !== undefined) await this.#edit(parcel, index, id).finally(() => this.#checkEdit(index));
      // The last id is committed together with the end of the delivery.
      else if (index === parts.length - 1) this.ids[index] = await this.#post(parcel);
      else await this.#record(index, await this.#post(parcel));
    }
    for (const id of this.ids.splice(parts.length)) await this.#adapter.remove(to, id);
  }

  async preview(markdown: string): Promise<void> {
    if (!markdown.trim()) return;
    await this.#recoverLostPost();
    for (const [index, part] of this.#adapter.render({ kind: "text", markdown }).entries()) {
      if (isDeepStrictEqual(part, this.#previewed[index])) continue;
      await this.job.confirm();
      if (this.job.signal.aborted) return;
      const isNew = this.ids[index] === undefined;
      const parcel = this.#parcel(index, part);
      if (isNew) this.#unrecorded = { key: parcel.key };
      const id = await this.#adapter
        .preview(parcel, this.ids[index])
        .finally(() => this.#checkEdit(index))
        .catch(async (error: unknown) => {
          if (isNew) await this.report({ type: "post_unsure", key: this.message.key });
          this.#unsure ||= isNew;
          throw error;
        });
      if (id === undefined) return;
      if (id !== this.ids[index]) await this.#record(index, await this.#posted(parcel.key, id));
      this.#previewed[index] = part;
    }
  }

  /** If this worker turns out to have been replaced, its successor may have made the same post. */
  async report(outcome: DeliveryOutcome): Promise<void> {
    const post = this.#unrecorded;
    this.#unrecorded = undefined;
    try {
      await this.job.report(outcome);
    } catch (error) {
      if (post) await this.#keepFirst(post.key, post.id);
      throw error;
    }
  }

  async #post(parcel: Parcel<unknown>): Promise<string> {
    this.#unrecorded = { key: parcel.key };
    const id = await this.#adapter.post(parcel);
    const kept = await this.#posted(parcel.key, id);
    if (kept !== id) await this.#adapter.edit(parcel, kept);
    return kept;
  }

  /** An attempt that the search did not find may have been only slow, and have landed since. */
  async #posted(key: string, id: string): Promise<string> {
    const kept = (this.message.unsure && (await this.#keepFirst(key, id))) || id;
    this.#unrecorded = { key, id: kept };
    return kept;
  }

  /**
   * Of two posts with one key, whoever made the later one takes it back. Without its id, that is
   * left to the platform's search. Gives the id that stays.
   */
  async #keepFirst(key: string, id: string | undefined): Promise<string | undefined> {
    const { to, createdAt } = this.message;
    const tolerate = (error: unknown): undefined =>
      void this.job.log.warn({ conversation: this.job.conversationId, key, err: error }, "may be doubled");
    const first = (await this.#adapter.find(to, key, createdAt).catch(tolerate)) ?? id;
    if (id !== undefined && first !== id) await this.#adapter.remove(to, id).catch(tolerate);
    return first;
  }

  async #edit(parcel: Parcel<unknown>, index: number, id: string): Promise<void> {
    try {
      await this.#adapter.edit(parcel, id);
    } catch (error) {
      if (!(error instanceof DeliveryError) || error.code !== "message_gone") throw error;
      // Someone deleted it. An answer whose preview is gone must still arrive; an old card need not.
      if (this.message.status !== "unsent") return;
      const again = { ...parcel, key: `${parcel.key}b` };
      const found = await this.#adapter.find(again.to, again.key, this.message.createdAt);
      await this.job.confirm();
      if (found !== undefined) await this.#adapter.edit(again, found);
      await this.#record(index, found ?? (await this.#post(again)));
    }
  }

  /** An edit that a freeze held up may have landed on top of a successor's, which is then put back. */
  async #checkEdit(index: number): Promise<void> {
    const id = this.ids[index];
    if (id === undefined) return;
    try {
      await this.job.confirm();
    } catch (error) {
      await this.#restore(index, id);
      throw error;
    }
  }

  async #restore(index: number, id: string): Promise<void> {
    const { store, conversationId, log } = this.job;
    const { key, version } = this.message;
    for (let tries = 1; tries <= RESTORE_TRIES; tries++) {
      try {
        const newest = await newestVersion(store, conversationId, key);
        if (!newest?.content || newest.version === version) return;
        const part = this.#adapter.render(newest.content)[index];
        if (part !== undefined) await this.#adapter.edit(this.#parcel(index, part), id);
        return;
      } catch (error) {
        if (error instanceof DeliveryError && error.code !== "rate_limited") return;
        log.warn({ conversation: conversationId, key, err: error }, "may be out of date");
        await pause(tries * RESTORE_RETRY_MS);
      }
    }
  }

  async #recoverLostPost(): Promise<void> {
    if (!this.#unsure) return;
    const index = this.ids.length;
    const { to, key } = this.#parcel(index, undefined);
    const { lastPostedAt, createdAt, previewed } = this.message;
    const id = await this.#adapter.find(to, key, lastPostedAt ?? createdAt, { neverPreviewed: !previewed });
    if (id !== undefined) await this.#record(index, id);
    this.#unsure = false;
  }

  async #record(index: number, id: string): Promise<void> {
    this.ids[index] = id;
    await this.report({ type: "part_posted", key: this.message.key, index, id });
  }

  #parcel(index: number, part: unknown): Parcel<unknown> {
    return { to: this.message.to, key: `${this.message.key}.${index}`, part };
  }
}
