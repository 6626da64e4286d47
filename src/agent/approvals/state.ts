import type { Address } from "../../ports/events.js";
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
  /** Absent until it has been posted. */
  shownAt?: number;
  /** Typed approvals that came before that was known. */
  heldVotes?: ResolvedEvent[];
  expiresAt: number;
  remindAt?: number;
  votes: Member[];
  /** Why the outcome is unknown, or a warning that this may be a repeat. */
  note?: string;
}
