import type { Address, Place } from "../../ports/events.js";

// What one call has to do with others, which may be in any conversation.

/** An identical call. Another channel is told only that there is one, and when. */
export interface Repeat {
  id: string;
  hasRun: boolean;
  at: number;
  channelId: string;
  requesterName: string;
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
  /** The latest, oldest first. */
  repeats: Repeat[];
}

/** The claims of a call that did not run, until they have been given back. */
export interface Release {
  callId: string;
  keys: string[];
}

/** A call from another of the requester's messages, which was approved and has begun. */
export interface Forerunner {
  callId: string;
  /** Its tool and subject. */
  kind: string;
  brief: string;
}
