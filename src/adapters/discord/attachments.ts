import { RefusedError } from "../../ports/errors.js";
import type { Attachment } from "../../ports/events.js";
import { readWithin } from "../../util/read-within.js";
import { type Api, unlessRefused } from "./api.js";
import { handleOf, parseHandle } from "./ids.js";
import { filesIn, type Message } from "./text.js";

const CDN_ORIGINS = ["https://cdn.discordapp.com", "https://media.discordapp.net"];
/** What the CDN says to a signature that has lapsed. */
const STALE_STATUSES = [403, 404];

export function attachmentsOf(message: Message): Attachment[] {
  return filesIn(message).map(({ id, filename, content_type, size, url }) => ({
    name: filename,
    mimeType: content_type?.split(";")[0] ?? "application/octet-stream",
    bytes: size,
    source: { url, message: handleOf(message), id },
  }));
}

/** Fetches attached files. Their addresses are signed, so the token is sent to none of them. */
export class Downloads {
  private readonly origins: string[];

  constructor(
    private readonly api: Api,
    apiUrl: string | undefined,
  ) {
    this.origins = [...CDN_ORIGINS, ...(apiUrl && URL.canParse(apiUrl) ? [new URL(apiUrl).origin] : [])];
  }

  async download(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Uint8Array> {
    const tooLarge = `The file is over the limit of ${maxBytes.toLocaleString("en-US")} bytes.`;
    if (attachment.bytes > maxBytes) throw new RefusedError(tooLarge);
    const { url = "" } = attachment.source;
    const body =
      (hasExpired(url) ? undefined : await this.open(url, signal)) ??
      (await this.open(await this.freshUrl(attachment), signal));
    if (!body) throw new RefusedError("Discord no longer serves the file. Please attach it again.");
    return readWithin(body, maxBytes, () => new RefusedError(tooLarge));
  }

  /** Undefined if the address is stale. */
  private async open(url: string, signal: AbortSignal): Promise<AsyncIterable<Uint8Array> | undefined> {
    if (!URL.canParse(url) || !this.origins.includes(new URL(url).origin)) {
      throw new RefusedError("The file is not hosted by Discord, so I won't download it.");
    }
    const response = await fetch(url, { signal, redirect: "manual" });
    if (response.ok && response.body) return response.body;
    await response.body?.cancel();
    if (STALE_STATUSES.includes(response.status)) return undefined;
    throw new Error(`Discord answered the download with status ${response.status}.`);
  }

  private async freshUrl({ source }: Attachment): Promise<string> {
    const { channelId, messageId } = parseHandle(source.message ?? "");
    const message = await unlessRefused(this.api.message(channelId, messageId));
    const file = message && filesIn(message).find(({ id }) => id === source.id);
    if (!file) throw new RefusedError("The file has been deleted, or I can no longer see its message.");
    return file.url;
  }
}

/** `ex` is the expiry time: epoch seconds, in hexadecimal. */
function hasExpired(url: string): boolean {
  const [, expiry] = /[?&]ex=([\da-f]+)/i.exec(url) ?? [];
  return expiry !== undefined && Number.parseInt(expiry, 16) * 1000 <= Date.now();
}
