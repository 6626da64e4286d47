import { FORMAT_VERSION } from "../../ports/store.js";
import type { Scope } from "../../ports/tools.js";
import type { WorkingSet } from "../../ports/working-set.js";
import type { ShareOffer } from "../accounts/state.js";
import type { AlertGroup } from "../alerts/state.js";
import { withdrawableCalls } from "../approvals/open-cards.js";
import type { UnknownOutcome } from "../calls/state.js";
import type { OutboxMessage } from "../delivery/state.js";
import type { Grant } from "../grants/state.js";
import type { Claim, Forerunner, Release } from "../intents/state.js";
import { addToWorkingSet, emptyWorkingSet } from "../memory/working-set.js";
import type { Firing, Schedule } from "../schedules/state.js";
import { type Asker, isPrivate, type Turn } from "../turn/state.js";
import type { UndoOffer } from "../undo/state.js";

/** Everything unfinished in one thread or DM. What has finished lives in its history journal. */
export interface Conversation {
  version: typeof FORMAT_VERSION;
  /** Open turns, oldest first. */
  turns: Turn[];
  outbox: OutboxMessage[];
  /** People whose messages here are for Errand even without a mention. */
  listeningTo: string[];
  /** Someone has addressed Errand here, so it has read what came before. */
  joined: boolean;
  unknownOutcomes: UnknownOutcome[];
  /** The latest, for the requests that follow soon after. */
  forerunners?: Forerunner[];
  releases?: Release[];
  grants?: Grant[];
  undoOffers?: UndoOffer[];
  shareOffers?: ShareOffer[];
  /** Someone's own account has been used here, so it is encrypted in the store. */
  isSealed?: boolean;
  workingSet: WorkingSet;
  /** Only a channel's clock has these two: see `clockOf`. */
  schedules: Schedule[];
  firings: Firing[];
  /** Someone has deleted its thread. */
  isDeleted?: boolean;
  /** The latest messages here that were not for Errand, and may yet be edited so that they are. */
  overheard?: string[];
  /** Only a conversation that stands for a group of alerts has this: see `raiseAlert`. */
  alerts?: AlertGroup;
  /** Only a conversation whose id is a claim's key has these, and nothing else. No worker steps it. */
  claims?: Claim[];
  /** Likewise, a piece of a blob. */
  chunk?: { base64: string; isLast: boolean };
  /** A worker has work in hand. Whoever loads this as true is taking over from one that died. */
  stepping: boolean;
  /** The keys of events that went ahead of others, and are still in the inbox. */
  appliedEarly?: string[];
  /** Take-overs since the last progress. */
  crashes: number;
}

export function newConversation(): Conversation {
  return {
    version: FORMAT_VERSION,
    turns: [],
    outbox: [],
    listeningTo: [],
    joined: false,
    unknownOutcomes: [],
    workingSet: emptyWorkingSet(),
    schedules: [],
    firings: [],
    stepping: false,
    crashes: 0,
  };
}

export function scopeOf(turn: Asker & Partial<Turn>, { workingSet, turns, isSealed }: Conversation): Scope {
  const { requester, place, unattended, isHelper } = turn;
  const hasCards = withdrawableCalls(turns, requester).length > 0;
  return {
    requester,
    place,
    unattended,
    isHelper,
    isSealed,
    hasCards,
    isPrivate: isPrivate(turn),
    workingSet: turn.workingSet ? addToWorkingSet(workingSet, turn.workingSet) : workingSet,
  };
}
