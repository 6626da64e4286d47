import type { Address } from "../../ports/events.js";
import type { Policy } from "../../ports/settings.js";
import type { Member } from "../../ports/tools.js";
import type { ResolvedEvent } from "../runtime/events.js";

/** One version of a card. Its id is in its controls, so a click counts only for the version that was pressed. */
export interface Interaction {
  id: string;
  /** Its key in the outbox, if it took an earlier version's place. Otherwise that is its id. */
  key?: string;
  kind: "question" | "approval" | "unknown";
  address: Address;
  /** It was posted to an approvers' channel. */
  routed: boolean;
  /** It was sent to the requester alone, away from its thread. */
  isPrivate?: boolean;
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
  /** The ids of the voters who would allow further calls too. */
  allowing?: string[];
  /** Why the outcome is unknown, or a warning that this may be a repeat. */
  note?: string;
}

export type TypedVote = ResolvedEvent & { denies?: boolean };

export const keyOf = ({ id, key = id }: Interaction): string => key;
