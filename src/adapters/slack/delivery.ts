import type { AnyChunk, KnownBlock } from "@slack/types";
import type { WebClient } from "@slack/web-api";
import type { Parcel } from "../../agent/ports/adapter.js";
import type { Address } from "../../agent/ports/events.js";
import { ignoring, isRefusal } from "./client.js";
import { metadataFor } from "./label.js";
import { plainBlocks, type SlackPart } from "./render.js";
import type { WorkingStatus } from "./status.js";

/** A stream that gives one of these takes no more text, but its message can still be updated. */
export const STREAM_ENDED = ["message_not_in_streaming_state", "stopped_by_user"];

/** The calls that create and change messages. */
export class Delivery {
  constructor(
    private readonly client: WebClient,
    private readonly status: WorkingStatus,
    private readonly render: (markdown: string) => SlackPart[],
  ) {}

  async post(parcel: Parcel<SlackPart>): Promise<string> {
    const { to, part } = parcel;
    const posted = await withPlainFallback(part, (blocks) =>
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
      await withPlainFallback(part, update);
    } catch (error) {
      if (!isRefusal(error, "streaming_state_conflict")) throw error;
      await this.stopStream(parcel, id).catch(ignoring(...STREAM_ENDED));
      await withPlainFallback(part, update);
    }
  }

  async remove({ channel }: Address, id: string): Promise<void> {
    await this.client.chat
      .delete({ channel, ts: id })
      .catch(ignoring("message_not_found", "channel_not_found"));
  }

  async whisper(to: Address, user: string, markdown: string): Promise<void> {
    // Slack shows nothing in a thread that has no reply yet, so a top-level message is answered beside it.
    const thread_ts = to.thread === to.hints?.ts ? undefined : to.thread;
    for (const part of this.render(markdown)) {
      await withPlainFallback(part, (blocks) =>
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
}

/** Slack turns Markdown into blocks of its own, and may then find too many, or a table too large. */
async function withPlainFallback<Result>(
  part: SlackPart,
  send: (blocks: KnownBlock[]) => Promise<Result>,
): Promise<Result> {
  try {
    return await send(part.blocks);
  } catch (error) {
    if (!isRefusal(error, "invalid_blocks", "msg_blocks_too_long", "msg_too_long")) throw error;
    return send(plainBlocks(part));
  }
}

function chunksOf(text: string): AnyChunk[] | undefined {
  return text ? [{ type: "markdown_text", text }] : undefined;
}

function idOf({ ts }: { ts?: string }): string {
  if (!ts) throw new Error("Slack accepted a message but did not give its ts");
  return ts;
}
