import { LRUCache } from "lru-cache";
import type { Adapter } from "../../ports/adapter.js";
import { RefusedError } from "../../ports/errors.js";
import type { Place } from "../../ports/events.js";
import type { Image } from "../../ports/model.js";
import type { ConversationFile } from "../../ports/working-set.js";
import { type BlobStore, blobsOf } from "../blobs/blobs.js";
import { conversationIdOf } from "../ids.js";
import { LIMITS } from "../limits.js";

const MEGABYTE = 1_000_000;

const IMAGE_SIGNATURES: [mimeType: string, start: RegExp][] = [
  ["image/png", /^\x89PNG/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8/],
  ["image/webp", /^RIFF.{4}WEBP/s],
];

/** Attachments stay on the platform. They are fetched when needed, and kept in memory for a few minutes. */
export class Attachments {
  readonly #cache = new LRUCache<string, Uint8Array>({
    maxSize: 64 * MEGABYTE,
    sizeCalculation: (bytes) => bytes.length + 1,
    ttl: 5 * 60_000,
    ttlAutopurge: true,
  });

  constructor(
    private readonly adapters: Adapter[],
    private readonly store: BlobStore,
  ) {}

  async download(place: Place, file: ConversationFile, signal: AbortSignal): Promise<Uint8Array> {
    if (file.blob) return blobsOf(this.store, conversationIdOf(place)).get(file.blob);
    const { workspace } = this.adapters.find(({ platform }) => platform === place.platform) ?? {};
    if (!workspace) throw new RefusedError("Files cannot be downloaded here.");
    if (file.bytes > LIMITS.attachmentBytes) throw tooLarge("a file", LIMITS.attachmentBytes);
    const key = JSON.stringify([place.platform, place.channel, file.id, file.source]);
    const bytes = this.#cache.get(key) ?? (await workspace.download(file, LIMITS.attachmentBytes, signal));
    this.#cache.set(key, bytes);
    return bytes;
  }

  async image(place: Place, file: ConversationFile, signal: AbortSignal): Promise<Image> {
    if (file.bytes > LIMITS.imageBytes) throw tooLarge("an image", LIMITS.imageBytes);
    const bytes = Buffer.from(await this.download(place, file, signal));
    const [mimeType] =
      IMAGE_SIGNATURES.find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
    if (!mimeType) throw new RefusedError("I can look only at PNG, JPEG, GIF and WebP images.");
    return { mimeType, base64: bytes.toString("base64") };
  }
}

const tooLarge = (what: string, limit: number): RefusedError =>
  new RefusedError(`It is over my limit of ${limit / MEGABYTE} MB for ${what}.`);
