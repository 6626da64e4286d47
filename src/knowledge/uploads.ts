import { RefusedError } from "../ports/errors.js";
import type { Shelf } from "../ports/store.js";
import type { Indexer, Progress, ShelfEntry } from "./indexer.js";
import type { Thread } from "./thread.js";
import { serially } from "./timing.js";
import { isOpen, scopeOf } from "./visibility.js";

const MAX_UPLOAD_BYTES = 10 * 2 ** 20;
const MAX_UPLOADS = 200;
/** Some hosts of Redis bill by the command, so the shelf is seldom listed while nobody asks for anything. */
const IDLE_MS = 10_000;
const FRESH_MS = 1500;
const MAX_PATH_LENGTH = 200;
/** Empty, hidden or leading upward; or able to pass for another name. */
const BAD_STEP = /^$|^[.\s]|[.\s]$|[:\p{C}\p{Default_Ignorable_Code_Point}]/u;

/** What people changed from chat. The shelf holds the truth, and the index a copy that can be searched. */
export class Uploads {
  /** The version of each entry, by path. Undefined until the shelf has answered. */
  listing: Map<string, string> | undefined;
  /** Whether the listing names entries that are not indexed yet. */
  isBehind = false;
  /** The paths of the entries that are documents. The others hide files. */
  #documents = new Set<string>();
  #listedAt = Number.NEGATIVE_INFINITY;
  #usedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly shelf: Shelf | undefined,
    private readonly indexer: Thread<Indexer, Progress>,
    private readonly onChange: () => Promise<void>,
  ) {}

  get isStale(): boolean {
    return performance.now() - this.#listedAt > FRESH_MS;
  }

  noteUse(): void {
    this.#usedAt = performance.now();
  }

  readonly syncIfDue = async (): Promise<void> => {
    const isDue = this.#usedAt > this.#listedAt || performance.now() - this.#listedAt >= IDLE_MS;
    if (isDue || this.isBehind) await this.sync();
  };

  readonly sync = serially(async () => {
    const listing = (await this.shelf?.list()) ?? new Map<string, string>();
    const before = this.listing ?? new Map<string, string>();
    const gone = [...before].filter(([path, version]) => listing.get(path) !== version);
    this.isBehind ||= gone.length > 0 || listing.size !== before.size;
    this.listing = listing;
    this.#listedAt = performance.now();
    if (listing.size === 0 && !this.isBehind) return;

    const goneVersions = gone.map(([, version]) => version);
    const indexed = await this.indexer.call("keepEntries", [...listing.values()], goneVersions);
    const documents = new Set<string>();
    for (const [path, version] of listing) {
      if (indexed.get(version) === null) documents.add(path);
      if (indexed.has(version)) continue;
      this.isBehind = true;
      const entry = (await this.shelf?.get(path)) as ShelfEntry | undefined;
      if (entry) await this.indexer.call("addEntry", path, version, entry);
      if (entry && "base64" in entry) documents.add(path);
    }
    this.#documents = documents;
    if (this.isBehind) await this.onChange();
    this.isBehind = false;
  });

  async save(typed: string, bytes: Uint8Array, closed: string[]): Promise<void> {
    const path = toPath(typed);
    if (path.length > MAX_PATH_LENGTH || path.split("/").some((step) => BAD_STEP.test(step))) {
      throw new RefusedError(
        `That path cannot be used. Give one such as policies/refunds.md, of at most ${MAX_PATH_LENGTH} ` +
          "characters, with no colon and no part that begins or ends with a dot or a space.",
      );
    }
    if (bytes.length > MAX_UPLOAD_BYTES) {
      throw new RefusedError(`${path} is larger than ${MAX_UPLOAD_BYTES / 2 ** 20} MB. Split it.`);
    }
    const file = await this.indexer.call("findFile", path);
    if (!isOpen(file?.scope ?? scopeOf(path), closed)) {
      throw new RefusedError(`${path} is in a folder that this channel cannot see. Choose another path.`);
    }
    const problem = await this.indexer.call("check", path, bytes);
    if (problem) throw new RefusedError(problem);

    await this.sync();
    if (this.#documents.size >= MAX_UPLOADS && !this.#documents.has(path)) {
      throw new RefusedError(
        `${MAX_UPLOADS} documents have been added from chat, the limit. Remove one first.`,
      );
    }
    await this.#write(path, { base64: Buffer.from(bytes).toString("base64") });
  }

  async remove(typed: string, closed: string[]): Promise<void> {
    const path = toPath(typed);
    const [file] = await Promise.all([this.indexer.call("findFile", path), this.sync()]);
    const isUpload = this.#documents.has(path);
    const removal = isUpload ? undefined : ((await this.shelf?.get(path)) as { hides?: string } | undefined);
    const exists = isUpload || (file && file.hash !== removal?.hides);
    // One answer for both, so that it tells nothing about a closed folder.
    if (!exists || !isOpen(file?.scope ?? scopeOf(path), closed)) {
      throw new RefusedError(`This channel can see no document ${path}. Give its path as a search shows it.`);
    }
    await this.#write(path, file && { hides: file.hash });
  }

  async #write(path: string, entry: ShelfEntry | undefined): Promise<void> {
    if (!this.shelf) throw new RefusedError("Documents cannot be changed here, since there is no store.");
    await (entry ? this.shelf.put(path, entry) : this.shelf.remove(path));
    // The change is made, so it is not reported as failed. A search tries again first.
    this.isBehind = true;
    await this.sync().catch(() => {});
  }
}

/** As in `errand.yaml`, so that "knowledge/hr/pay.md" lands in the folder that is restricted as "hr". */
function toPath(typed: string): string {
  return typed
    .normalize("NFC")
    .replaceAll("\\", "/")
    .replace(/^knowledge\//i, "");
}
