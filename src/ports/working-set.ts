import type { Attachment } from "./events.js";

/**
 * What people and tools have brought to a conversation. It outlives summarising. Each list is
 * oldest first, and keeps only its latest few.
 */
export interface WorkingSet {
  /** Tools that `find_tools` found. */
  tools: string[];
  skills: string[];
  /** Addresses that a person wrote, which may be fetched without approval. */
  urls: string[];
  files: ConversationFile[];
  /** Passages that a search returned, which alone may be cited. */
  sources: Source[];
  /** Results that were too long to show whole. */
  results?: KeptResult[];
  tables?: Table[];
}

export interface KeptResult {
  /** Its blob's. */
  id: string;
  /** Names the outside text in it. */
  outside?: string[];
}

/** Its id is its name and a suffix of its own. In SQL the bare name means the latest. */
export interface Table {
  id: string;
  blob: string;
  outside?: string[];
}

export interface ConversationFile extends Attachment {
  /** Its name behind a prefix that tells it from other files of that name. */
  id: string;
  /** Set if it is in the store, and not on a platform. */
  blob?: string;
}

export interface Source {
  id: string;
  file: string;
  /** Its file, headings and page. */
  label: string;
  url?: string;
}
