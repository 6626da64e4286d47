import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Commit } from "../../ports/store.js";
import { DAY_MS } from "../../util/time.js";
import { openCards } from "../approvals/open-cards.js";
import { waitingCardsOf } from "../approvals/waiting-cards.js";
import { keepSent } from "../delivery/sent.js";
import { listingChanges } from "../home/listings.js";
import { LIMITS, RESCUE_MS } from "../limits.js";
import type { Change, Projection } from "./change.js";
import type { Conversation } from "./conversation.js";
import { toStored } from "./format.js";
import { nextTimer, type Work } from "./work.js";

/** Unfinished work outlasts any plausible downtime, however short the retention of history. */
const UNFINISHED_KEEP_MS = 30 * DAY_MS;

/** For a thread in which Errand was never addressed, such as an app's post that no rule wanted. */
const UNWANTED_KEEP_MS = 60_000;

interface Basis extends Pick<Commit, "expected" | "consumed" | "onlyIfCaughtUp"> {
  /** As last committed. */
  before: Conversation;
  work: Work[];
  /** The keys of the messages that the last worker had in hand, if it was taken over. */
  inherited: string[];
  projections: Projection[];
}

/** A change as the store takes it, with the lists that are derived from the state. */
export function commitOf(change: Change, basis: Basis): Commit {
  const { before: stored, expected, work, consumed, onlyIfCaughtUp, inherited, projections } = basis;
  const { conversation, now, settings } = change;
  const before = waitingCardsOf(stored, change);
  const after = waitingCardsOf(conversation, change);
  const timer = nextTimer(conversation, now);
  const workDueAt = conversation.stepping
    ? Math.min(now + RESCUE_MS, timer ?? Number.POSITIVE_INFINITY)
    : now;
  const revision = randomUUID();
  return {
    conversationId: change.conversationId,
    expected,
    revision,
    state: toStored(conversation),
    consumed,
    onlyIfCaughtUp,
    dueAt: work.length > 0 ? workDueAt : timer,
    keepMs: keepMsOf(change),
    journals: [
      ...change.journals,
      ...projections.flatMap((project) => project(change, revision.slice(0, 13))),
      ...listingChanges(stored, change),
      ...keepSent(stored, change, inherited),
    ],
    audit: { records: change.audit, keepMs: settings.retention.auditMs },
    cards: {
      put: after.filter((card) => !before.some((earlier) => isDeepStrictEqual(earlier, card))),
      remove: before.map(({ id }) => id).filter((id) => !after.some((card) => card.id === id)),
    },
  };
}

function keepMsOf({ conversation, now, settings }: Change): number {
  const { turns, outbox, schedules, joined, alerts } = conversation;
  if (turns.length + outbox.length + schedules.length + (alerts?.waiting.length ?? 0) === 0) {
    // A resolution must find its cards for as long as they may wait.
    if (alerts) return alerts.isFiring ? UNFINISHED_KEEP_MS : LIMITS.alertGroupMs;
    return joined ? settings.retention.historyMs : UNWANTED_KEEP_MS;
  }
  const expiries = openCards(turns).map(({ interaction }) => interaction.expiresAt);
  return Math.max(now, ...expiries, ...schedules.map(({ nextAt }) => nextAt)) - now + UNFINISHED_KEEP_MS;
}
