import { rulesOf } from "../../agent/approvals/policy.js";
import { type Finding, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import { type CardParts, cardPartsOf } from "../../tools/cards/traits.js";
import { cardFaults } from "../../tools/checks/cards.js";
import type { Catalogue } from "../../tools/checks/links.js";
import type { Definition } from "../../tools/definitions.js";
import { matchesGlob, mergeMatching } from "../../util/globs.js";

/** What a tool's cards take from its author and from the settings. */
export function cardOf({ spec: { name }, tier, card = {} }: Definition, { tools }: Settings): CardParts {
  return cardPartsOf(card, tier === "bookkeeping" ? (tools.get(name) ?? {}) : mergeMatching(tools, name));
}

/** Finds what a start cannot: faults that involve an MCP tool, a pattern or a channel's list of tools. */
export function* checkCards(definitions: Definition[], catalogue: Catalogue): Generator<Finding> {
  const { settings, traitsOf } = catalogue;
  for (const definition of definitions) {
    const { name } = definition.spec;
    const traits = traitsOf(name);
    if (!traits) continue;
    const card = cardOf(definition, settings);
    const hasCards = traits.effect === "write" || rulesOf(traits).some(({ policy }) => policy !== "never");
    for (const { key, message } of cardFaults(card, definition, catalogue)) {
      const entry = entryThatSets(key, name, settings);
      if (entry === undefined) yield warning(`In the code of the tool "${name}", ${key} ${message}`);
      else if (entry === name) yield warning(`tools.${name}.${key} ${message}`);
      // A pattern for a server's writes also matches its reads.
      else if (hasCards) yield warning(`For ${name}, tools.${entry}.${key} ${message}`);
    }
    if (hasCards) yield* checkChannels(name, card, settings);
  }
}

function entryThatSets(key: keyof CardParts, name: string, { tools }: Settings): string | undefined {
  const setters = [...tools].filter(([, entry]) => entry[key] !== undefined);
  return mergeMatching(new Map(setters.map(([pattern]) => [pattern, { pattern }])), name).pattern;
}

function* checkChannels(name: string, card: CardParts, { channels }: Settings): Generator<Finding> {
  for (const [channel, { tools }] of channels) {
    const isListed = (tool: string): boolean => tools?.some((glob) => matchesGlob(glob, tool)) ?? false;
    for (const key of ["preview", "undo"] as const) {
      const link = card[key];
      if (typeof link !== "object" || !isListed(name) || isListed(link.tool)) continue;
      yield warning(
        `channels.${channel}.tools has ${name} but not ${link.tool}, so its ${key} fails there. Add ${link.tool}.`,
      );
    }
  }
}
