import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { Blobs } from "../../ports/blobs.js";
import { RefusedError } from "../../ports/errors.js";
import type { Store } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { period } from "../../util/wording.js";
import { digest } from "../ids.js";
import { LIMITS } from "../limits.js";
import { loadConversation } from "../runtime/format.js";
import { recordCommit } from "../runtime/records.js";

/** Small enough that writing or reading one holds up nothing else. */
const CHUNK_BYTES = 500_000;
const MEGABYTE = 1_000_000;

export type BlobStore = Pick<Store, "load" | "commit" | "count">;

/** A blob's keys hold its conversation's id, so that no other can name it. */
export function blobsOf(store: BlobStore, conversationId: string, isSealed?: boolean): Blobs {
  const keyOf = (id: string, index: number): string => `${digest([conversationId, id], 32)}-blob-${index}`;
  return {
    async put(bytes) {
      if (bytes.length > LIMITS.blobBytes)
        throw new RefusedError(`It is over the limit of ${LIMITS.blobBytes / MEGABYTE} MB.`);
      const packed = await promisify(gzip)(bytes, { level: 1 });
      const { total } = await store.count(`blobs:${conversationId}`, packed.length, DAY_MS);
      if (total > LIMITS.blobBytesPerDay) {
        throw new RefusedError(
          `This conversation is at its limit of ${LIMITS.blobBytesPerDay / MEGABYTE} MB of files and results a day.`,
        );
      }
      const id = randomBytes(5).toString("hex");
      for (let index = 0, start = 0; start < packed.length; index++, start += CHUNK_BYTES) {
        const chunk = {
          base64: packed.toString("base64", start, start + CHUNK_BYTES),
          isLast: start + CHUNK_BYTES >= packed.length,
        };
        await store.commit(recordCommit(keyOf(id, index), undefined, { chunk, isSealed }, LIMITS.blobMs));
      }
      return id;
    },

    async get(id) {
      const pieces: Buffer[] = [];
      for (;;) {
        const { chunk } = (await loadConversation(store, keyOf(id, pieces.length))).conversation;
        if (!chunk) throw new RefusedError(`That is no longer kept: the limit is ${period(LIMITS.blobMs)}.`);
        pieces.push(Buffer.from(chunk.base64, "base64"));
        if (chunk.isLast) return promisify(gunzip)(Buffer.concat(pieces));
      }
    },
  };
}
