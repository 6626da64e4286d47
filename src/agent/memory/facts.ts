import type { Settings } from "../../ports/settings.js";
import type { JournalChange } from "../../ports/store.js";
import type { Scope } from "../../ports/tools.js";
import { mayManage } from "../access/rules.js";
import { exchangeJournal, factJournal, historyJournal } from "../ids.js";
import { type Fact, type JournalReader, readMemories } from "./entries.js";

export function mayForget(settings: Settings, { requester }: Pick<Scope, "requester">, fact: Fact): boolean {
  return fact.author.id === requester.id || mayManage(settings, requester);
}

/** Removes the facts and, where they can be found, the exchanges that quote them. `isKept` hides the rest. */
export async function forgetFacts(
  store: JournalReader,
  { place }: Pick<Scope, "place">,
  conversationId: string,
  facts: Fact[],
): Promise<JournalChange[]> {
  const conversations = new Set([conversationId, ...facts.map((fact) => fact.conversationId)]);
  const removals = [exchangeJournal(place), ...[...conversations].map(historyJournal)].map(
    async (journal): Promise<JournalChange> => {
      const memories = await readMemories(store, journal);
      const quoting = memories.filter(({ factIds }) => facts.some(({ id }) => factIds?.includes(id)));
      return {
        type: "remove",
        journal,
        ids: quoting.map(({ id }) => id),
      };
    },
  );
  return [
    { type: "remove", journal: factJournal(place), ids: facts.map(({ id }) => id) },
    ...(await Promise.all(removals)),
  ];
}
