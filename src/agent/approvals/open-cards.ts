import type { Call } from "../calls/state.js";
import type { Turn } from "../turn/state.js";
import { type Interaction, keyOf } from "./state.js";

/** All that a card is drawn from. */
export interface CardView {
  turn: Pick<Turn, "id" | "requester" | "place" | "address" | "undoes" | "account">;
  call: Call;
  interaction: Interaction;
}

export type Requested = Pick<CardView, "turn" | "call">;

export interface OpenCard extends CardView {
  turn: Turn;
}

export function openCards(turns: Turn[]): OpenCard[] {
  return turns.flatMap((turn) =>
    turn.calls.flatMap((call) => (call.interaction ? [{ turn, call, interaction: call.interaction }] : [])),
  );
}

export function findCard(turns: Turn[], id: string | undefined): OpenCard | undefined {
  return openCards(turns).find(({ interaction }) => interaction.id === id);
}

/** The one that the outbox message with this key shows. */
export function cardUnder(turns: Turn[], key: string): OpenCard | undefined {
  return openCards(turns).find(({ interaction }) => keyOf(interaction) === key);
}

/** This person's calls that have been put to someone, or are about to be, and cannot have run. */
export function withdrawableCalls(turns: Turn[], person: { id: string }): { turn: Turn; call: Call }[] {
  const isWithdrawable = ({ state, effect, interaction, approvers, unknownAttempts }: Call): boolean =>
    unknownAttempts.length === 0 &&
    (state === "in_review" ||
      interaction?.kind === "approval" ||
      (state === "waiting" && effect === "write") ||
      (state === "ready" && approvers.length > 0));
  return turns
    .filter(({ requester }) => requester.id === person.id)
    .flatMap((turn) => turn.calls.filter(isWithdrawable).map((call) => ({ turn, call })));
}

export const STALE_CARD =
  "That card is no longer open: it was decided, withdrawn or has expired. Ask me again if you still need it.";
