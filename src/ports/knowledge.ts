import type { Place } from "./events.js";

export interface Passage {
  /** Relative to `knowledge/`, with forward slashes. */
  file: string;
  title: string;
  /** The headings above it, outermost first. */
  headings: string[];
  page?: number;
  /** From the file's front matter; http or https only. */
  url?: string;
  text: string;
}

export interface Knowledge {
  /** Whether there is anything to search, or will be once indexing has caught up. */
  hasDocuments(): boolean;
  /** Best first, and only from folders that this place may see. With no place, from all. */
  search(query: string, options: { limit: number; place?: Place; signal?: AbortSignal }): Promise<Passage[]>;
  /** The spreadsheets among the documents that this place may see. `version` changes with the content. */
  tableFiles?(place: Place): { file: string; version: string }[];
  /** One of those. Rejects with a `RefusedError` if this place can no longer see it. */
  readFile?(file: string, place: Place): Promise<Uint8Array>;
  /** Adds or replaces a document for every replica. Rejects with a `RefusedError` if it cannot be read, or its path is bad. */
  save(file: string, bytes: Uint8Array, place: Place): Promise<void>;
  /** Rejects with a `RefusedError` if this place can see no such document. */
  remove(file: string, place: Place): Promise<void>;
}
