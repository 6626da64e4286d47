import { sum } from "../agent/index.js";
import { TIERS } from "./definitions.js";
import type { Entry } from "./registry.js";

export const FIND_TOOLS = "find_tools";

/** Chat Completions refuses more than 128. */
const MOST_TOOLS = 100;
/** Once there is a search, a large core set would only cost tokens. */
const CORE_TOKENS = 4000;

/** All the tools if they fit in `tokens`; otherwise a core set, the search, and what it has found. */
export function shortlist(offered: Entry[], found: string[], tokens: number): Entry[] {
  const search = offered.filter(({ spec }) => spec.name === FIND_TOOLS);
  const tools = offered.filter(
    ({ spec, onDemand }) => spec.name !== FIND_TOOLS && (!onDemand || found.includes(spec.name)),
  );
  if (tools.length <= MOST_TOOLS && sum(tools, (entry) => entry.tokens) <= tokens) return inOrder(tools);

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
  return inOrder([...chosen]);
}

/** Errand's own come first: they are the same in every request, so that providers' caches hit. */
function inOrder(entries: Entry[]): Entry[] {
  const rank = ({ tier }: Entry): number => Number(tier === "team" || tier === "outside");
  return entries.toSorted((a, b) => rank(a) - rank(b) || (a.spec.name < b.spec.name ? -1 : 1));
}
