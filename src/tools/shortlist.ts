import { emptyWorkingSet, sum } from "../agent/index.js";
import type { Scope } from "../ports/tools.js";
import { TIERS } from "./definitions.js";
import type { Entry } from "./registry.js";

export const FIND_TOOLS = "find_tools";

/** Chat Completions refuses more than 128. */
const MOST_TOOLS = 100;
/** Once there is a search, a large core set would only cost tokens. */
const CORE_TOKENS = 4000;

/** All the tools if they fit in `tokens`; otherwise a core set, the search, and what it has found. */
export function shortlist(offered: Entry[], scope: Scope, tokens: number): Entry[] {
  const found = scope.workingSet.tools;
  const search = offered.filter(({ spec }) => spec.name === FIND_TOOLS);
  const tools = offered.filter(
    ({ spec, onDemand }) => spec.name !== FIND_TOOLS && (!onDemand || found.includes(spec.name)),
  );
  if (tools.length <= MOST_TOOLS && sum(tools, (entry) => entry.tokens) <= tokens)
    return inOrder(tools, scope);

  const chosen = new Set(search);
  let used = sum(search, (entry) => entry.tokens);
  const add = (candidates: Entry[], budget: number): void => {
    for (const entry of candidates) {
      if (chosen.has(entry) || used + entry.tokens > budget || chosen.size >= MOST_TOOLS) continue;
      chosen.add(entry);
      used += entry.tokens;
    }
  };
  const latestFirst = found
    .toReversed()
    .flatMap((name) => tools.find(({ spec }) => spec.name === name) ?? []);
  const core = tools
    .filter(({ tier }) => tier !== "outside")
    .sort((a, b) => TIERS.indexOf(a.tier) - TIERS.indexOf(b.tier));
  // The best match goes first, so that even a large one finds room.
  add(latestFirst.slice(0, 1), tokens);
  add(
    core.filter(({ tier }) => tier === "bookkeeping"),
    tokens,
  );
  add(latestFirst, used + (tokens - used) / 2);
  add(core, Math.min(tokens, used + CORE_TOKENS));
  return inOrder([...chosen], scope);
}

/** The steadiest come first, since a model's server reads again all that follows the first difference. */
function inOrder(entries: Entry[], scope: Scope): Entry[] {
  const atFirst = { ...scope, hasCards: false, workingSet: emptyWorkingSet() };
  const rank = ({ tier, brief, onDemand, isOffered }: Entry): number => {
    if (onDemand || isOffered?.(atFirst) === false) return 3;
    if (tier === "team" || tier === "outside") return 2;
    return brief ? 1 : 0;
  };
  return entries
    .map((entry) => ({ entry, rank: rank(entry) }))
    .sort((a, b) => a.rank - b.rank || (a.entry.spec.name < b.entry.spec.name ? -1 : 1))
    .map(({ entry }) => entry);
}
