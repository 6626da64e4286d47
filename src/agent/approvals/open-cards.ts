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
