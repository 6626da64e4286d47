import { digest, exchangeJournal, factJournal, historyJournal } from "../ids.js";
import type { Settings } from "../ports/settings.js";
import type { JournalChange } from "../ports/store.js";
import type { Scope } from "../ports/tools.js";
import { mayManage } from "../rules/access.js";
import { type Fact, type JournalReader, readMemories, textOf } from "./entries.js";

/** Short enough to type, and never a word, so that `forget f3a90c` cannot be a sentence. */
export function newFactId(callId: string, taken: Fact[]): string {
  const id = digest([callId], 8).replace(
    /^(....)(....)$/,
    (_, head, tail) => `f${Number.parseInt(head, 16) % 10}${tail}`,
  );
  return taken.some((fact) => fact.id === id) ? newFactId(`${callId}+`, taken) : id;
}

export function mayForget(settings: Settings, { requester }: Scope, fact: Fact): boolean {
  return fact.author.id === requester.id || mayManage(settings, requester);
}

/** Removes the facts, the exchanges in which they were saved, and any that quote them. */
export async function forgetFacts(
  store: JournalReader,
  { place }: Scope,
  conversationId: string,
  facts: Fact[],
): Promise<JournalChange[]> {
  const conversations = new Set([conversationId, ...facts.map((fact) => fact.conversationId)]);
  const removals = [exchangeJournal(place), ...[...conversations].map(historyJournal)].map(
    async (journal): Promise<JournalChange> => {
      const memories = await readMemories(store, journal);
      const quoting = memories.filter(
        (memory) => memory.quotesFacts && facts.some(({ id }) => textOf(memory).includes(id)),
      );
      return {
        type: "remove",
        journal,
        ids: [...facts.map(({ turnId }) => turnId), ...quoting.map(({ id }) => id)],
      };
    },
  );
  return [
    { type: "remove", journal: factJournal(place), ids: facts.map(({ id }) => id) },
    ...(await Promise.all(removals)),
  ];
}
