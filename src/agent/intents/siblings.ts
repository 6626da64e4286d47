import { MINUTE_MS } from "../../util/time.js";
import { withdrawableCalls } from "../approvals/open-cards.js";
import type { Call } from "../calls/state.js";
import type { Change, World } from "../runtime/change.js";
import type { Turn } from "../turn/state.js";
import { subjectKey } from "./keys.js";
import type { Forerunner } from "./state.js";

// Any message may correct an earlier one. So a requester's calls from different messages, to one tool
// and for one subject if it has any, may be the same intent twice. These are siblings.

/** A card names this many of those that wait. */
export const NAMED_SIBLINGS = 3;

const RECENT_MS = 10 * MINUTE_MS;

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

/** A correction may come a moment too late, so a new request is told of what has just run. */
export function recentForerunners(
  { conversation, now }: Change,
  requester: { id: string },
): Forerunner[] | undefined {
  return conversation.forerunners?.filter(
    ({ requesterId, at }) => requesterId === requester.id && now - at < RECENT_MS,
  );
}
