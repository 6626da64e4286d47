import type { IncomingMessage, ServerResponse } from "node:http";
import type { Upload } from "../workplace.js";

const URL_LIFETIME_SECONDS = 86_400;

export interface StoredFile extends Upload {
  id: string;
}

/** Serves attached files at signed addresses, to anyone. */
export class Cdn {
  readonly #files = new Map<string, StoredFile>();
  #signature = 0;

  constructor(private readonly origin: string) {}

  /** As a message carries it, with an address that is good from now. */
  attachmentJson(file: StoredFile) {
    const { id, name, mimeType, bytes } = file;
    this.#files.set(id, file);
    const expiry = (Math.floor(Date.now() / 1000) + URL_LIFETIME_SECONDS).toString(16);
    const url = `${this.origin}/attachments/${id}/${encodeURIComponent(name)}?ex=${expiry}&hm=${this.#signature}`;
    const charset = mimeType.startsWith("text/") ? "; charset=utf-8" : "";
    return { id, filename: name, content_type: mimeType + charset, size: bytes.length, url, proxy_url: url };
  }

  expireUrls() {
    this.#signature += 1;
  }

  serve(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url ?? "/", this.origin);
    const file = this.#files.get(pathname.split("/")[2] ?? "");
    if (file && searchParams.get("hm") === String(this.#signature)) response.end(file.bytes);
    else response.writeHead(404).end("This content is no longer available.");
  }
}
