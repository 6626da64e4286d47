import { getMimeType } from "hono/utils/mime";
import { RefusedError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { ConversationFile } from "../../ports/working-set.js";
import { conversationIdOf } from "../ids.js";
import { LIMITS } from "../limits.js";
import { loadConversation } from "../runtime/format.js";
import { type BlobStore, blobsOf } from "./blobs.js";

/** A file that comes with a message, where no platform keeps it. */
export interface Upload {
  name: string;
  /** Text is written as UTF-8. */
  data: Uint8Array | string;
  /** By default, the name's ending gives it. */
  mimeType?: string;
}

const UNKNOWN_TYPE = "application/octet-stream";

export const tooLargeUpload = (name: string): string =>
  `${name} is over the limit of ${LIMITS.attachmentBytes / 1_000_000} MB for a file.`;

/** Stores them as the conversation's blobs, and gives the message's attachments. Rejects with a `RefusedError` past a limit. */
export async function keepUploads(
  store: BlobStore,
  place: Place,
  uploads: Upload[],
): Promise<Omit<ConversationFile, "id">[]> {
  const large = uploads.find(({ data }) => Buffer.byteLength(data) > LIMITS.attachmentBytes);
  if (large) throw new RefusedError(tooLargeUpload(large.name));
  const conversationId = conversationIdOf(place);
  const { isSealed } = (await loadConversation(store, conversationId)).conversation;
  const blobs = blobsOf(store, conversationId, isSealed);
  const kept: Omit<ConversationFile, "id">[] = [];
  for (const upload of uploads) {
    const { name, data } = upload;
    const bytes = typeof data === "string" ? Buffer.from(data) : data;
    kept.push({
      name,
      mimeType: typeOf(upload),
      bytes: bytes.length,
      source: {},
      blob: await blobs.put(bytes),
    });
  }
  return kept;
}

function typeOf({ name, data, mimeType = UNKNOWN_TYPE }: Upload): string {
  const isTold = mimeType !== UNKNOWN_TYPE && /^[\w.+-]{1,30}\/[\w.+-]{1,100}(;|$)/.test(mimeType);
  const guess = getMimeType(name.toLowerCase()) ?? (typeof data === "string" ? "text/plain" : UNKNOWN_TYPE);
  return (isTold ? mimeType : guess).replace(/;.*/s, "");
}
