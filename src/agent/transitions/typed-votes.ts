import type { Heard } from "../heard.js";
import { type OpenCard, openCards } from "../state.js";
import type { Change } from "./change.js";
import { decide } from "./decisions.js";
import { decline } from "./outbox.js";

const MOST_HELD = 10;

/** Unlike a click, a typed word does not prove that the card was there to be read. */
export function takeTypedVote(change: Change, card: OpenCard, event: Heard, vote: "approve" | "deny"): void {
  const { interaction } = card;
  const { shownAt, heldVotes = [] } = interaction;
  if (vote === "deny" || (shownAt !== undefined && event.receivedAt >= shownAt)) {
    decide(change, card, event, vote);
  } else if (shownAt === undefined && heldVotes.length < MOST_HELD) {
    // The card may be on screen already, with its delivery yet to be committed.
    interaction.heldVotes = [...heldVotes, event];
  } else {
    decline(change, event, "That came before the card did. Please read the card, then decide.");
  }
}

/** `postedAt` is when the attempt that delivered the letter began. */
export function markShown(change: Change, key: string, postedAt: number): void {
  const card = openCards(change.conversation.turns).find(({ interaction }) => interaction.id === key);
  if (!card || card.interaction.shownAt !== undefined) return;
  const { heldVotes = [] } = card.interaction;
  card.interaction.shownAt = postedAt;
  card.interaction.heldVotes = undefined;
  for (const event of heldVotes) if (card.call.interaction) takeTypedVote(change, card, event, "approve");
}
