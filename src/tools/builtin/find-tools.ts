import { z } from "zod";
import { clip, oneLine } from "../../util/text.js";
import { builtin, type Definition } from "../definitions.js";
import type { Entry, Registry } from "../registry.js";
import type { ToolIndex } from "../search.js";
import { FIND_TOOLS } from "../shortlist.js";

const MOST_FOUND = 10;

export function findTools(registry: () => Registry): Definition {
  let indexed: { entries: Map<string, Entry>; index: ToolIndex } | undefined;

  return builtin({
    name: FIND_TOOLS,
    summary: "Search all the tools by keyword.",
    tier: "bookkeeping",
    description:
      "You have many more tools than are listed. Search them by keywords before saying that you cannot do something.",
    schema: z.object({ query: z.string().max(1000) }),
    async run({ query }, invocation) {
      const { ToolIndex } = await import("../search.js");
      const { entries } = registry();
      if (indexed?.entries !== entries) {
        indexed?.index.close();
        indexed = { entries, index: new ToolIndex([...entries.values()].map(({ spec }) => spec)) };
      }
      const ranked = new Set([query.trim(), ...indexed.index.search(query)]);
      ranked.delete(FIND_TOOLS);
      const found = [...ranked]
        .flatMap((name) => registry().find(name, invocation)?.spec ?? [])
        .slice(0, MOST_FOUND);
      if (found.length === 0) return { value: "No tool matches. Try other words." };
      const lines = found.map(({ name, description }) => `${name}: ${clip(oneLine(description), 120)}`);
      return {
        value: `${lines.join("\n")}\nThese are now in your list, as far as they fit. If one is missing, search for its exact name.`,
        workingSet: { tools: found.map(({ name }) => name).reverse() },
      };
    },
  });
}
