import { decline } from "../delivery/outbox.js";
import type { Change } from "../runtime/change.js";
import type { ResolvedEvent } from "../runtime/events.js";
import type { Turn } from "../turn/state.js";
import { decide } from "./decisions.js";
import { type OpenCard, openCards } from "./open-cards.js";

export const AMBIGUOUS_VOTE = "More than one card waits here, so please use the buttons on the one you mean.";

const MOST_HELD = 10;
/** How far the platform's clock may be behind ours. */
const CLOCK_SKEW_MS = 2000;

/** The cards that a word typed in their own conversation can decide. */
export function votableCards(turns: Turn[]): OpenCard[] {
  return openCards(turns).filter(({ interaction }) => interaction.kind === "approval" && !interaction.routed);
}

/** Unlike a click, a typed word does not prove that the card was there to be read. */
export function takeTypedVote(
  change: Change,
  card: OpenCard,
  event: ResolvedEvent,
  vote: "approve" | "deny",
): void {
  const { interaction } = card;
  const { shownAt, heldVotes = [] } = interaction;
  // An event that the platform had to deliver again was typed long before it was received.
  const typedBy = Math.min(event.receivedAt, event.at + CLOCK_SKEW_MS);
  const countsFrom = vote === "deny" ? interaction.openedAt : shownAt;
  if (interaction.kind !== "approval") {
    decline(change, event, "That card asks something else, so please use its buttons.");
  } else if (countsFrom !== undefined && typedBy >= countsFrom) {
    decide(change, card, event, vote);
  } else if (countsFrom === undefined && heldVotes.length < MOST_HELD) {
    // The card may be on screen already, with its delivery yet to be committed.
    interaction.heldVotes = [...heldVotes, event];
  } else {
    decline(change, event, "That came before the card did. Please read the card, then decide.");
  }
}

/** `postedAt` is when the attempt that delivered the message began. */
export function markShown(change: Change, key: string, postedAt: number): void {
  const card = openCards(change.conversation.turns).find(({ interaction }) => interaction.id === key);
  if (!card || card.interaction.shownAt !== undefined) return;
  const { heldVotes = [] } = card.interaction;
  card.interaction.shownAt = postedAt;
  card.interaction.heldVotes = undefined;
  for (const event of heldVotes) if (card.call.interaction) takeTypedVote(change, card, event, "approve");
}
