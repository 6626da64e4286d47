import type { Change } from "./change.js";
import type { Outcome } from "./inputs.js";
import type { Work } from "./work.js";

/**
 * Nothing that people or other conversations see depends on this change, and its work may be done
 * twice. So that work need not wait for the commit.
 */
export function isHarmless(
  { conversation, journals, events, tools }: Change,
  work: Work[],
  outcomes: Outcome[],
): boolean {
  const isOnlyProgress = events.every(({ type }) => type === "input" || type === "turn" || type === "call");
  return (
    conversation.crashes === 0 &&
    journals.length === 0 &&
    isOnlyProgress &&
    outcomes.every(mayBeLost) &&
    work.length > 0 &&
    work.every((each) => mayRepeat(each, tools))
  );
}

/** What became of a write cannot be had again. */
function mayBeLost(outcome: Outcome): boolean {
  if (outcome.type === "call_finished") return outcome.attemptId === undefined;
  return outcome.type === "replied" || outcome.type === "resumed";
}

function mayRepeat(work: Work, tools: Change["tools"]): boolean {
  if (work.type !== "call") return work.type === "model" || work.type === "show_working";
  const { tool, effect, approvers, grant, review, owner, answer } = work.call;
  const { sends, changesMemory } = tools.traits(tool) ?? {};
  const involvesPeople = approvers.length > 0 || grant || review || owner || answer;
  return effect === "read" && !sends && !changesMemory && !involvesPeople;
}
