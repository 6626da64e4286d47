import { decline, findInOutbox } from "../delivery/outbox.js";
import type { Delivered } from "../delivery/state.js";
import type { Change } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { decide } from "./decisions.js";
import { cardUnder, type OpenCard, openCards } from "./open-cards.js";
import type { Interaction, TypedVote } from "./state.js";

export const AMBIGUOUS_VOTE = "More than one card waits here, so please use the buttons on the one you mean.";

const MOST_HELD = 10;
/** How far the platform's clock may be behind ours, where it cannot be read. */
const CLOCK_SKEW_MS = 2000;

/** The cards that a word typed in their own conversation can decide. */
export function votableCards(turns: Turn[]): OpenCard[] {
  return openCards(turns).filter(
    ({ interaction }) => interaction.kind === "approval" && !interaction.routed && !interaction.isPrivate,
  );
}

/** Unlike a click, a typed word does not prove that the card was there to be read. */
export function takeTypedVote(change: Change, card: OpenCard, vote: TypedVote): void {
  const { interaction } = card;
  const { kind, shownAt, heldVotes = [] } = interaction;
  if (kind !== "approval") {
    decline(change, vote, "That card asks something else, so please use its buttons.");
  } else if (shownAt === undefined && heldVotes.length < MOST_HELD) {
    // The card may be on screen already, with its delivery yet to be committed.
    interaction.heldVotes = [...heldVotes, vote];
  } else if (cameAfter(vote, interaction)) {
    decide(change, card, vote, vote.denies ? "deny" : "approve");
  } else {
    decline(change, vote, "That came before the card did. Please read the card, then decide.");
  }
}

function cameAfter({ at, receivedAt }: TypedVote, { openedAt, shownAt, postedAt }: Interaction): boolean {
  if (postedAt !== undefined) return at > postedAt && receivedAt >= openedAt;
  // An event that the platform had to deliver again was typed long before it was received.
  return shownAt !== undefined && Math.min(receivedAt, at + CLOCK_SKEW_MS) >= shownAt;
}

export function markShown(change: Change, { key, shownAt, postedAt }: Delivered): void {
  const card = cardUnder(change.conversation.turns, key);
  if (!card || card.interaction.shownAt !== undefined) return;
  // A version that took another's place was shown by the edit, not by the post.
  const isRenewed = card.interaction.key !== undefined;
  if (isRenewed && findInOutbox(change, key)?.status !== "sent") return;
  const { heldVotes = [] } = card.interaction;
  Object.assign(card.interaction, {
    shownAt,
    postedAt: isRenewed ? undefined : postedAt,
    heldVotes: undefined,
  });
  for (const vote of heldVotes) if (card.call.interaction) takeTypedVote(change, card, vote);
}
