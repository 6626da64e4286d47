import type { StoredFile } from "../../ports/blobs.js";
import type { Card, Content } from "../../ports/content.js";
import type { Address } from "../../ports/events.js";

/** One reply, card or notice on its way out. It may take several platform messages. */
export interface OutboxMessage {
  key: string;
  to: Address;
  /** Undefined in a draft, and in a draft that is being taken back. */
  content: Content | undefined;
  /** A `draft` is being previewed. A `changed` message has been sent, in an earlier version. */
  status: "draft" | "unsent" | "changed" | "sent";
  version: number;
  /** It will change again, so it stays in the outbox when sent. */
  keep: boolean;
  /** For a private message: where to say so, if it cannot be delivered. */
  publicAddress?: Address;
  /** If its content is a file: its type, its size and where its bytes are. */
  file?: StoredFile;
  /** It began as a draft. */
  previewed?: boolean;
  /** For this person's eyes alone. */
  onlyFor?: string;
  /** The platform's ids of the parts that have been posted. */
  ids: string[];
  /** How many of them already show this version, so that a retry carries on from there. */
  finishedParts: number;
  /** The next part may have been posted without our learning its id. */
  unsure: boolean;
  createdAt: number;
  /** When the latest part was known to be posted, so that a search for the next cannot find that one. */
  lastPostedAt?: number;
  failures: number;
  failingSince?: number;
  retryAt?: number;
}

export type DeliveryOutcome =
  | { type: "part_posted"; key: string; index: number; id: string }
  | { type: "post_unsure"; key: string }
  | Delivered
  | {
      type: "delivery_delayed";
      key: string;
      version: number;
      finishedParts: number;
      retryAfterMs?: number;
      unreplicated?: boolean;
    }
  | { type: "delivery_failed"; key: string; reason?: string };

export interface Delivered {
  type: "delivered";
  key: string;
  version: number;
  ids: string[];
  /** When the platform had answered, by our clock. */
  shownAt: number;
  /** When its last part appeared, by the platform's clock. */
  postedAt?: number;
}

/** The cards among these messages that have something to press. */
export function cardsIn(messages: OutboxMessage[]): Card[] {
  return messages.flatMap(({ content }) =>
    content && "controls" in content && content.controls.length > 0 ? content : [],
  );
}
