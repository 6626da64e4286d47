import { withdrawableCalls } from "../approvals/open-cards.js";
import type { Call } from "../calls/state.js";
import type { Change, World } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { subjectKey } from "./keys.js";

// Any message may correct an earlier one. So a requester's calls from different messages, to one tool
// and for one subject if it has any, may be the same intent twice. These are siblings.

export function kindOf({ tools }: World, call: Call): string {
  return subjectKey(call, tools.traits(call.tool)) ?? call.tool;
}

/** Those that have not run, in the order of their messages. */
export function siblingsOf(
  change: Change,
  turn: Turn,
  call: Call,
): { turn: Turn; call: Call; isEarlier: boolean }[] {
  const { turns } = change.conversation;
  return withdrawableCalls(turns, turn.requester)
    .filter((other) => other.turn !== turn && other.call.tool === call.tool)
    .filter((other) => kindOf(change, other.call) === kindOf(change, call))
    .map((other) => ({ ...other, isEarlier: turns.indexOf(other.turn) < turns.indexOf(turn) }));
}
