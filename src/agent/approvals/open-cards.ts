import type { Call } from "../calls/state.js";
import type { Turn } from "../turn/state.js";
import type { Interaction } from "./state.js";

export interface OpenCard {
  turn: Turn;
  call: Call;
  interaction: Interaction;
}

export function openCards(turns: Turn[]): OpenCard[] {
  return turns.flatMap((turn) =>
    turn.calls.flatMap((call) => (call.interaction ? [{ turn, call, interaction: call.interaction }] : [])),
  );
}

/** Its id is also its key in the outbox. */
export function findCard(turns: Turn[], id: string | undefined): OpenCard | undefined {
  return openCards(turns).find(({ interaction }) => interaction.id === id);
}
