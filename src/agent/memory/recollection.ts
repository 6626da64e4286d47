import { unsharedAnswers } from "../accounts/unshared.js";
import { exposureOf, joinExposure } from "../guard/exposure.js";
import { exchangeJournal, factJournal, historyJournal } from "../ids.js";
import type { Job } from "../runtime/services.js";
import { isPrivate, type Turn } from "../turn/state.js";
import { type Material, withPendingResults } from "./context.js";
import { type Memory, readFacts, readMemories, transcribe } from "./entries.js";
import { actionsNote } from "./quote.js";
import { publicPart } from "./record.js";
import type { Remembered } from "./screen.js";

/** What the model may know, beside the turn itself. */
export interface Recollection extends Pick<Material, "facts" | "exchanges" | "history"> {
  others: Pick<Turn, "id" | "messages" | "calls">[];
  /** The outside text in all of that and in the turn. */
  exposure: string[];
  /** The journals whole, by name, with what the model is not shown. */
  journals: { history: Memory[]; exchanges: Memory[] };
}

/** `refused` has the ids of open turns whose words a content filter refuses. */
export async function recollect(
  turn: Turn,
  job: Pick<Job, "memory" | "conversationId" | "current" | "settings" | "tools">,
  refused: string[] = [],
): Promise<Recollection> {
  const { memory: reader, conversationId, current } = job;
  const { place } = turn;
  const openBefore = current().turns;
  const [history, exchanges, { facts, isKept }] = await Promise.all([
    readMemories(reader, historyJournal(conversationId)),
    place.direct ? [] : readMemories(reader, exchangeJournal(place)),
    readFacts(reader, factJournal(place)),
  ]);
  const open = current().turns;
  // One that ended meanwhile may be in neither the history nor the state.
  if (openBefore.some(({ id }) => !open.some((other) => other.id === id)))
    return recollect(turn, job, refused);

  const others = open
    .filter(({ id, used }) => id !== turn.id && used.calls > 0 && !history.some((entry) => entry.id === id))
    .filter(({ begun }) => begun)
    .map((other) => {
      const { id, forgot, openedAt, factIds } = other;
      if (!forgot && isKept({ at: openedAt, factIds, refused: refused.includes(id) })) {
        return isPrivate(other) ? { id, messages: publicPart(other), calls: [] } : other;
      }
      const messages = other.actions.length > 0 ? [{ role: "user" as const, text: actionsNote(other) }] : [];
      return { id, messages, calls: [] };
    });
  const kept = history.filter(isKept);
  // Once it is private too, it can follow up on what its requester alone was told.
  const unshared = isPrivate(turn) ? unsharedAnswers(current(), turn.requester) : [];
  // With the guard on none is written. One from before would expose every new thread.
  const isClean = ({ exposure = [] }: Memory): boolean => !job.settings.guard || exposure.length === 0;
  return {
    exposure: joinExposure(
      ...[...kept, ...others, ...unshared, turn].map((each) => exposureOf(each, job.tools)),
    ),
    facts: facts.filter(({ refused }) => !refused),
    exchanges: exchanges.filter(
      (memory) => memory.conversationId !== conversationId && isKept(memory) && isClean(memory),
    ),
    history: kept,
    others: [...unshared, ...others],
    journals: { history, exchanges },
  };
}

export function entriesOf(
  { facts, exchanges, history, others }: Recollection,
  { place }: Turn,
  conversationId: string,
): Remembered[] {
  return [
    ...facts.map((entry) => ({ journal: factJournal(place), entry })),
    ...exchanges.map((entry) => ({ journal: exchangeJournal(place), entry })),
    ...history.map((entry) => ({ journal: historyJournal(conversationId), entry })),
    ...others.map((other) => ({
      entry: { id: other.id, text: withPendingResults(other).map(transcribe).join("\n") },
    })),
  ];
}
