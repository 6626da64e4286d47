import type { LinkedCall } from "../../ports/settings.js";
import type { CardView } from "../approvals/open-cards.js";

/** A finished card that offers Undo. It outlives its turn, so it holds all that the card shows. */
export interface UndoOffer extends CardView {
  footer: string;
  undo: LinkedCall;
  expiresAt: number;
  /** The turn that is undoing it. */
  turnId?: string;
}
