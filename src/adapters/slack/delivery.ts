import type { AnyChunk, KnownBlock } from "@slack/types";
import type { WebClient } from "@slack/web-api";
import type { Parcel } from "../../ports/adapter.js";
import type { Address } from "../../ports/events.js";
import { bytesOf } from "../../util/file-bytes.js";
import { isOnHomeTab } from "./clicks.js";
import { ignoring, isRefusal, Refusal } from "./client.js";
import { isFile, isUser, PLATFORM } from "./ids.js";
import { metadataFor, withKey } from "./label.js";
import { plainBlocks, renderProse, type SlackFileBody, type SlackPart } from "./render.js";
import type { WorkingStatus } from "./status.js";

/** A stream that gives one of these takes no more text, but its message can still be updated. */
export const STREAM_ENDED = ["message_not_in_streaming_state", "stopped_by_user"];
/**
 * Slack turns Markdown into blocks of its own. It may then find too many, a table too large, or no
 * rich text to put in place of a message's.
 */
const BAD_BLOCKS = ["block_mismatch", "invalid_blocks", "msg_blocks_too_long", "msg_too_long"];
const FILE_GONE = ["file_deleted", "file_not_found"];
const UPLOAD_REFUSALS: Record<string, string> = {
  missing_scope: "the app lacks the scope files:write",
  file_upload_size_restricted: "it is larger than this workspace allows",
};

/** The calls that create and change messages. */
export class Delivery {
  constructor(
    private readonly client: WebClient,
    private readonly status: WorkingStatus,
  ) {}

  async post(parcel: Parcel<SlackPart>): Promise<string> {
    const { file } = parcel.part;
    if (!file) return this.#postMessage(parcel);
    try {
      return await this.#upload(parcel, file);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const why = UPLOAD_REFUSALS[error.reason] ?? error.reason;
      const markdown = `I could not attach \`${file.name}\`. Slack refused it: ${why}.`;
      const [part = parcel.part] = renderProse({ kind: "notice", markdown });
      return this.#postMessage({ ...parcel, part });
    }
  }

  /** Slack makes the file's message a moment after it replies, so an upload is known by the file's id. */
  async #upload({ to, key, part }: Parcel<SlackPart>, file: SlackFileBody): Promise<string> {
    const { files } = await this.client.filesUploadV2({
      ...(to.thread ? { channel_id: to.channel, thread_ts: to.thread } : { channel_id: to.channel }),
      filename: file.name,
      file: bytesOf(file),
      blocks: withKey(plainBlocks(part), key),
    });
    const id = files[0]?.files?.[0]?.id;
    if (!id) throw new Error("Slack accepted a file but did not give its id");
    return id;
  }

  async #postMessage(parcel: Parcel<SlackPart>): Promise<string> {
    const { to, part } = parcel;
    const posted = await this.#withFallback(part, (blocks) =>
      this.client.chat.postMessage({
        channel: to.channel,
        thread_ts: to.thread,
        text: part.text,
        blocks,
        metadata: metadataFor(parcel),
        // Slack would fetch any URL that a model was talked into writing, and whatever is packed into it.
        unfurl_links: false,
        unfurl_media: false,
      }),
    );
    return idOf(posted);
  }

  /** Replaces a message's content, first stopping any stream that some process left open in it. */
  async overwrite(parcel: Parcel<SlackPart>, id: string): Promise<void> {
    const { to, part } = parcel;
    const update = (blocks: KnownBlock[]): Promise<unknown> =>
      this.client.chat.update({
        channel: to.channel,
        ts: id,
        text: part.text,
        blocks,
        metadata: metadataFor(parcel),
        parse: "none",
      });
    try {
      await this.#withFallback(part, update);
    } catch (error) {
      if (!isRefusal(error, "streaming_state_conflict")) throw error;
      await this.stopStream(parcel, id).catch(ignoring(...STREAM_ENDED));
      await this.#withFallback(part, update);
    }
  }

  async remove({ channel }: Address, id: string): Promise<void> {
    const { chat, files } = this.client;
    const deleteMessage = (ts: string): Promise<unknown> =>
      chat.delete({ channel, ts }).catch(ignoring("message_not_found", "channel_not_found"));
    if (!isFile(id)) return void (await deleteMessage(id));
    // Deleting only the file would leave its caption behind.
    const shares = (await files.info({ file: id }).catch(ignoring(...FILE_GONE)))?.file?.shares;
    for (const { ts } of shares?.public?.[channel] ?? shares?.private?.[channel] ?? []) {
      if (ts) await deleteMessage(ts);
    }
    await files.delete({ file: id }).catch(ignoring(...FILE_GONE));
  }

  /** A notice at the top of a DM, outside any conversation. */
  async tell(dm: string, markdown: string, key: string): Promise<void> {
    for (const part of renderProse({ kind: "notice", markdown })) {
      await this.#postMessage({ to: { platform: PLATFORM, channel: dm }, key, part });
    }
  }

  async whisper(to: Address, user: string, markdown: string): Promise<void> {
    // Only a person can be shown a private note, not an app.
    if (!isUser(user)) return;
    // A private note shows only in a channel that is open, and the Home tab is none.
    if (isOnHomeTab(to)) return this.tell(to.channel, markdown, "home");
    // Slack shows nothing in a thread that has no reply yet, so a top-level message is answered beside it.
    const thread_ts = to.thread === to.hints?.ts ? undefined : to.thread;
    for (const part of renderProse({ kind: "notice", markdown })) {
      await this.#withFallback(part, (blocks) =>
        this.client.chat.postEphemeral({ channel: to.channel, thread_ts, user, text: part.text, blocks }),
      );
    }
  }

  async startStream(to: Address & { thread: string }, markdown: string): Promise<string> {
    const started = await this.client.chat.startStream({
      channel: to.channel,
      thread_ts: to.thread,
      recipient_user_id: to.hints?.user,
      recipient_team_id: to.hints?.team,
      chunks: chunksOf(markdown),
    });
    return idOf(started);
  }

  async appendStream({ channel }: Address, id: string, markdown: string): Promise<void> {
    await this.client.chat.appendStream({ channel, ts: id, chunks: chunksOf(markdown) });
  }

  async stopStream(parcel: Parcel<SlackPart>, id: string, markdown = ""): Promise<void> {
    const { to } = parcel;
    const metadata = metadataFor(parcel);
    await this.client.chat.stopStream({ channel: to.channel, ts: id, chunks: chunksOf(markdown), metadata });
    // Stopping a stream also ends the working status, though the turn may go on.
    this.status.restore(to);
  }

  async #withFallback<Result>(
    part: SlackPart,
    send: (blocks: KnownBlock[]) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await send(part.blocks);
    } catch (error) {
      if (!isRefusal(error, ...BAD_BLOCKS)) throw error;
      return send(plainBlocks(part));
    }
  }
}

function chunksOf(text: string): AnyChunk[] | undefined {
  return text ? [{ type: "markdown_text", text }] : undefined;
}

function idOf({ ts }: { ts?: string }): string {
  if (!ts) throw new Error("Slack accepted a message but did not give its ts");
  return ts;
}
