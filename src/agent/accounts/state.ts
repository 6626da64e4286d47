import type { Address } from "../../ports/events.js";
import type { Turn } from "../turn/state.js";

/** A private answer that its requester can still post in its thread. Its id is its key in the outbox. */
export interface ShareOffer {
  id: string;
  turn: Pick<Turn, "id" | "requester" | "place" | "text" | "unattended" | "exposure">;
  publicAddress: Address;
  expiresAt: number;
}
