/** One conversation's large things. They are kept outside its state, for a while, and any replica can read them. */
export interface Blobs {
  /** Gives its id. Rejects with a `RefusedError` past a limit. */
  put(bytes: Uint8Array): Promise<string>;
  /** Rejects with a `RefusedError` once it has expired. */
  get(id: string): Promise<Uint8Array>;
}

/** A file that a tool has made, as the outbox holds it. */
export interface StoredFile {
  blob: string;
  mimeType: string;
  bytes: number;
}
