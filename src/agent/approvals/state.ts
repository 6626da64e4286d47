import type { Address } from "../../ports/events.js";
import type { Policy } from "../../ports/settings.js";
import type { Member } from "../../ports/tools.js";
import type { ResolvedEvent } from "../runtime/events.js";

/** An open card. Its id is also its key in the outbox. */
export interface Interaction {
  id: string;
  kind: "question" | "approval" | "unknown";
  address: Address;
  /** It was posted to an approvers' channel. */
  routed: boolean;
  openedAt: number;
  /** By our clock. Absent until it has been posted. */
  shownAt?: number;
  /** By the platform's clock, if that can be read. */
  postedAt?: number;
  /** Typed votes that came before those were known. */
  heldVotes?: TypedVote[];
  /** Each that has been printed on it. */
  policies?: Policy[];
  expiresAt: number;
  remindAt?: number;
  votes: Member[];
  /** Why the outcome is unknown, or a warning that this may be a repeat. */
  note?: string;
}

export type TypedVote = ResolvedEvent & { denies?: boolean };
