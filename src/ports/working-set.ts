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
}

export interface ConversationFile extends Attachment {
  /** Its name behind a prefix that tells it from other files of that name. */
  id: string;
}

export interface Source {
  id: string;
  file: string;
  /** Its file, headings and page. */
  label: string;
  url?: string;
}
