import type { WebClient } from "@slack/web-api";
import type { Parcel } from "../../ports/adapter.js";
import { ignoring } from "./client.js";
import { withKey } from "./label.js";
import { plainBlocks, type SlackFileBody, type SlackPart } from "./render.js";

const GONE = ["file_deleted", "file_not_found"];

/** Slack makes the file's message a moment after it replies, so an upload is known by the file's id. */
export async function upload(
  client: WebClient,
  { to, key, part }: Parcel<SlackPart>,
  { name, text }: SlackFileBody,
): Promise<string> {
  const { files } = await client.filesUploadV2({
    ...(to.thread ? { channel_id: to.channel, thread_ts: to.thread } : { channel_id: to.channel }),
    filename: name,
    file: Buffer.from(text),
    blocks: withKey(plainBlocks(part), key),
  });
  const id = files[0]?.files?.[0]?.id;
  if (!id) throw new Error("Slack accepted a file but did not give its id");
  return id;
}

/** Deleting only the file would leave its caption behind. */
export async function removeUpload(client: WebClient, channel: string, id: string): Promise<void> {
  const info = await client.files.info({ file: id }).catch(ignoring(...GONE));
  const shares = info?.file?.shares;
  for (const { ts } of shares?.public?.[channel] ?? shares?.private?.[channel] ?? []) {
    if (ts) {
      await client.chat.delete({ channel, ts }).catch(ignoring("message_not_found", "channel_not_found"));
    }
  }
  await client.files.delete({ file: id }).catch(ignoring(...GONE));
}
