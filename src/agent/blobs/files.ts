import { isUtf8 } from "node:buffer";
import type { Adapter } from "../../ports/adapter.js";
import type { Blobs, MadeFile } from "../../ports/blobs.js";
import type { Content } from "../../ports/content.js";
import { code } from "../../util/wording.js";
import { newKey, notice, send } from "../delivery/outbox.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";

/** Posts a file that a tool has made. Unless it is a short text, its bytes stay out of the state. */
export function postFile(change: Change, turn: Turn, { name, text = "", ...file }: MadeFile): void {
  send(change, newKey(turn), turn.address, { kind: "file", name, text, markdown: "" }, { file });
}

export const isText = (mimeType: string): boolean => /^text\/|^application\/json$/.test(mimeType);

/** Nothing for a file that is not text, or that would be corrupted if read as UTF-8. */
export function textOfFile(mimeType: string, bytes: Uint8Array): string | undefined {
  return isText(mimeType) && isUtf8(bytes) ? Buffer.from(bytes).toString() : undefined;
}

/** What to render for an outbox message, with any file's bytes in it. */
export async function contentOf(
  { content, file }: OutboxMessage,
  adapter: Adapter,
  blobs: Blobs,
): Promise<Content | undefined> {
  if (!file?.blob || content?.kind !== "file") return content;
  const { mimeType } = file;
  const refusal = notice(`I made ${code(content.name)}, but can post only text files here.`);
  if (!isText(mimeType) && !adapter.takesBinaryFiles) return refusal;
  const bytes = await blobs.get(file.blob);
  const text = textOfFile(mimeType, bytes);
  if (text !== undefined) return { ...content, text };
  return adapter.takesBinaryFiles ? { ...content, binary: { mimeType, bytes } } : refusal;
}
