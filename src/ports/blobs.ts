/** One conversation's large things. They are kept outside its state, for a while, and any replica can read them. */
export interface Blobs {
  /** Gives its id. Rejects with a `RefusedError` past a limit. */
  put(bytes: Uint8Array): Promise<string>;
  /** Rejects with a `RefusedError` once it has expired. */
  get(id: string): Promise<Uint8Array>;
}

/** A file that a tool has made, as the outbox holds it. */
export interface StoredFile {
  /** Absent for a short text, which its message holds. */
  blob?: string;
  mimeType: string;
  bytes: number;
}

/** To be posted. It has either a `blob` or its `text`. */
export interface MadeFile extends StoredFile {
  name: string;
  text?: string;
}
