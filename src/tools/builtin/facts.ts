import { z } from "zod";
import {
  conversationIdOf,
  type Fact,
  factJournal,
  factLine,
  forgetFacts,
  type JournalReader,
  LIMITS,
  mayForget,
  maySaveFacts,
  readFacts,
  typableId,
} from "../../agent/index.js";
import type { Settings } from "../../ports/settings.js";
import { ToolError } from "../define-tool.js";
import { builtin, type Definition } from "../definitions.js";

/** Each works on the channel of the call alone: no argument can name another. */
export function factTools(store: JournalReader, settings: Settings): Definition[] {
  const remember = builtin({
    name: "remember",
    summary: "Save a fact for this channel.",
    tier: "bookkeeping",
    description: "Call when asked to remember something. Saves it for this channel. Name whom it is about.",
    schema: z.object({ fact: z.string().trim().min(1).max(LIMITS.factCharacters) }),
    // Otherwise the audit log would keep a fact after it is forgotten.
    secrets: ["fact"],
    changesMemory: true,
    isOffered: (scope) => !scope.requester.app && !scope.isPrivate && maySaveFacts(settings, scope),
    async run({ fact: text }, { place, requester, callId }) {
      const journal = factJournal(place);
      const { facts } = await readFacts(store, journal);
      const same = facts.find((fact) => fact.text === text && fact.author.id === requester.id);
      if (same) {
        return { value: `Already saved as ${same.id}.`, memory: { journals: [], shownIds: [same.id] } };
      }
      if (facts.length >= LIMITS.factsPerChannel) {
        throw new ToolError(
          `This channel is at its limit of ${LIMITS.factsPerChannel} facts. Some must be forgotten first.`,
        );
      }
      const savedAt = Date.now();
      const entry: Fact = {
        id: typableId("f", callId, facts),
        text,
        author: { id: requester.id, name: requester.name },
        savedAt,
        expiresAt: savedAt + settings.retention.factsMs,
        conversationId: conversationIdOf(place),
      };
      return {
        value: `Saved as ${entry.id}.`,
        memory: { journals: [{ type: "append", journal, entry }], shownIds: [entry.id] },
      };
    },
  });

  const recall = builtin({
    name: "recall",
    summary: "Search this channel's saved facts.",
    tier: "bookkeeping",
    description: "Search or list this channel's saved facts.",
    schema: z.object({ query: z.string().optional() }),
    async run({ query = "" }, { place }) {
      const { facts } = await readFacts(store, factJournal(place));
      const found = rank(facts.filter(({ refused }) => !refused).reverse(), query);
      if (found.length === 0) return { value: "No saved fact matches." };
      return {
        value: found.map(factLine).join("\n"),
        memory: { journals: [], shownIds: found.map(({ id }) => id) },
      };
    },
  });

  const forget = builtin({
    name: "forget",
    summary: "Delete a saved fact.",
    tier: "bookkeeping",
    description: "Delete a saved fact, when asked to.",
    schema: z.object({ id: z.string() }),
    changesMemory: true,
    isOffered: ({ requester }) => !requester.app,
    async run({ id }, invocation) {
      const { place } = invocation;
      const fact = (await readFacts(store, factJournal(place))).facts.find(
        (candidate) => candidate.id === id,
      );
      if (!fact) throw new ToolError("There is no fact with that id here. Use recall to find it.");
      if (!mayForget(settings, invocation, fact)) {
        throw new ToolError("Only an admin can forget someone else's fact.");
      }
      const journals = await forgetFacts(store, invocation, conversationIdOf(place), [fact]);
      return { value: "Forgotten.", memory: { journals, forgot: true } };
    },
  });

  return [remember, recall, forget];
}

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

const fold = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/\p{Diacritic}/gu, "")
    .toLowerCase();

/** The facts that hold any of the query's words, those with most first. */
function rank(facts: Fact[], query: string): Fact[] {
  const words = [...segmenter.segment(fold(query))].filter(({ isWordLike }) => isWordLike);
  if (words.length === 0) return facts;
  return facts
    .map((fact) => ({ fact, line: fold(factLine(fact)) }))
    .map(({ fact, line }) => ({ fact, score: words.filter(({ segment }) => line.includes(segment)).length }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ fact }) => fact);
}
