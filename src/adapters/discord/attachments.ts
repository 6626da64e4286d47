import { RefusedError } from "../../ports/errors.js";
import type { Attachment } from "../../ports/events.js";
import { fetchThrough } from "../../util/proxy/index.js";
import { readWithin } from "../../util/read-within.js";
import { type Api, unlessRefused } from "./api.js";
import { handleOf } from "./ids.js";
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

/** A file's address is signed, so the token is not sent there. */
export async function download(
  api: Api,
  attachment: Attachment,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const tooLarge = `The file is over the limit of ${maxBytes.toLocaleString("en-US")} bytes.`;
  if (attachment.bytes > maxBytes) throw new RefusedError(tooLarge);
  const { url = "" } = attachment.source;
  const body =
    (hasExpired(url) ? undefined : await open(api, url, signal)) ??
    (await open(api, await freshUrl(api, attachment), signal));
  if (!body) throw new RefusedError("Discord no longer serves the file. Please attach it again.");
  return readWithin(body, maxBytes, () => new RefusedError(tooLarge));
}

/** Undefined if the address is stale. */
async function open(api: Api, url: string, signal: AbortSignal): Promise<ReadableStream | undefined> {
  const origin = URL.parse(url)?.origin;
  if (!origin || ![...CDN_ORIGINS, URL.parse(api.url ?? "")?.origin].includes(origin)) {
    throw new RefusedError("The file is not hosted by Discord, so I won't download it.");
  }
  const response = await fetchThrough(api.proxies, url, { signal, redirect: "manual" });
  if (response.ok && response.body) return response.body;
  await response.body?.cancel();
  if (STALE_STATUSES.includes(response.status)) return undefined;
  throw new Error(`Discord answered the download with status ${response.status}.`);
}

async function freshUrl(api: Api, { source }: Attachment): Promise<string> {
  const message = await unlessRefused(api.message(source.message ?? ""));
  const file = message && filesIn(message).find(({ id }) => id === source.id);
  if (!file) throw new RefusedError("The file has been deleted, or I can no longer see its message.");
  return file.url;
}

/** `ex` is the expiry time: epoch seconds, in hexadecimal. */
function hasExpired(url: string): boolean {
  const [, expiry] = /[?&]ex=([\da-f]+)/i.exec(url) ?? [];
  return expiry !== undefined && Number.parseInt(expiry, 16) * 1000 <= Date.now();
}
