import type { Call } from "../calls/state.js";
import { parseControlId } from "../ids.js";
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

export function cardOf(turns: Turn[], controlId: string): OpenCard | undefined {
  const { interactionId } = parseControlId(controlId) ?? {};
  return openCards(turns).find(({ interaction }) => interaction.id === interactionId);
}
