import type { Adapter } from "../../ports/adapter.js";
import type { Blobs, StoredFile } from "../../ports/blobs.js";
import type { Content } from "../../ports/content.js";
import { code } from "../../util/wording.js";
import { newKey, notice, send } from "../delivery/outbox.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";

/** Posts a file that a tool has made. Its bytes stay out of the state until it is delivered. */
export function postFile(change: Change, turn: Turn, { name, ...file }: StoredFile & { name: string }): void {
  send(change, newKey(turn), turn.address, { kind: "file", name, text: "", markdown: "" }, { file });
}

export const isText = (mimeType: string): boolean => /^text\/|^application\/json$/.test(mimeType);

/** What to render for an outbox message, with any file's bytes in it. */
export async function contentOf(
  { content, file }: OutboxMessage,
  adapter: Adapter,
  blobs: Blobs,
): Promise<Content | undefined> {
  if (!file || content?.kind !== "file") return content;
  const { mimeType } = file;
  if (!isText(mimeType) && !adapter.takesBinaryFiles)
    return notice(`I made ${code(content.name)}, but can post only text files here.`);
  const bytes = await blobs.get(file.blob);
  return isText(mimeType)
    ? { ...content, text: Buffer.from(bytes).toString() }
    : { ...content, binary: { mimeType, bytes } };
}
