import type { Address, Place } from "../../ports/events.js";

// What one call has to do with others, which may be in any conversation.

/** One call's share in a subject, a total or a run of identical calls. */
export interface Claim {
  id: string;
  turnId: string;
  /** Its call's, when it was taken. */
  round: number;
  conversationId: string;
  channelId: string;
  requesterName: string;
  /** Higher than that of any claim that was under its key before it. */
  serial: number;
  hasRun: boolean;
  /** When it ran, or else when it was requested. */
  at: number;
  /** Exact, in decimal. */
  amount?: string;
  /** It stands for several, which ran from then on. */
  since?: number;
  expiresAt: number;
}

/** The newest of the identical calls that have run, or of those that wait. */
export interface Repeat extends Pick<Claim, "serial" | "hasRun" | "at" | "channelId" | "requesterName"> {
  isOneOfSeveral: boolean;
  /** It has the same subject, but other arguments. */
  isAlike?: boolean;
}

/** The call that waits or runs for the same subject. */
export interface Holder {
  isRunning: boolean;
  requestedAt: number;
  requesterName: string;
  place: Place;
  /** Where its card is, or else its request. */
  address: Address;
  link?: string;
}

/** What a call's claims have found. */
export interface Standing {
  holder?: Holder;
  /** With this call, by the key of their claims. */
  totals: Record<string, number>;
  repeats: Repeat[];
}

/** The claims of a call that did not run, until they have been given back. */
export interface Release {
  callId: string;
  round: number;
  keys: string[];
}

/** A call from another of the requester's messages, which was approved and has begun. */
export interface Forerunner {
  callId: string;
  /** Its tool and subject. */
  kind: string;
  brief: string;
  requesterId: string;
  at: number;
}
