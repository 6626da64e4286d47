import { isUtf8 } from "node:buffer";
import { type BlobStore, blobsOf, isText } from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";
import type { Entry, FileEntry } from "./entries.js";
import { type ShownEntry, showEntry } from "./read.js";

/** The most text of files that one answer holds. */
const MOST_TEXT_BYTES = 50_000_000;

/** Rejects with a `RefusedError` once it has expired. */
export async function readFile(store: BlobStore, { stored, text }: FileEntry): Promise<Buffer> {
  return stored
    ? Buffer.from(await blobsOf(store, stored.conversationId).get(stored.blob))
    : Buffer.from(text);
}

/** As callers see them, with the text of each text file, the latest first while there is room. */
export async function showEntries(
  store: BlobStore,
  entries: Entry[],
  withText = true,
): Promise<ShownEntry[]> {
  let room = withText ? MOST_TEXT_BYTES : -1;
  const filled = [...entries];
  for (const [index, entry] of [...entries.entries()].reverse()) {
    if (entry.type !== "file" || (withText && !entry.stored)) continue;
    const { mimeType = "", bytes = 0 } = entry;
    const data = isText(mimeType) && bytes <= room && (await readFile(store, entry).catch(unlessExpired));
    if (data) room -= bytes;
    filled[index] =
      data && isUtf8(data) ? { ...entry, text: data.toString() } : { ...entry, text: "", textOmitted: true };
  }
  return filled.map(showEntry);
}

function unlessExpired(error: unknown): undefined {
  if (!(error instanceof RefusedError)) throw error;
}
