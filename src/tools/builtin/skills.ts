import { z } from "zod";
import { skillHeading } from "../../agent/index.js";
import { RefusedError } from "../../ports/errors.js";
import { LOAD_SKILL, type Skill } from "../../ports/tools.js";
import { builtin, type Definition } from "../definitions.js";
import { inParts, partNumber } from "./parts.js";

const MOST_NAMED_TOOLS = 10;

/** A skill is only text for the model. It grants nothing: each call that follows meets its own policy. */
export function loadSkill(
  skills: Skill[],
  readFile: (name: string, path: string) => Promise<string>,
): Definition {
  return builtin({
    name: LOAD_SKILL,
    summary: "Read one of the team's skills.",
    tier: "bookkeeping",
    description: "Load a skill, or one of its files.",
    schema: z.object({ name: z.string(), file: z.string().optional(), part: partNumber }),
    hides: { parameter: "part", unless: ({ workingSet }) => workingSet.skills.length > 0 },
    isOffered: () => skills.length > 0,
    async run({ name, file, part }, { resultTokens }) {
      const skill = skills.find((candidate) => candidate.name === name);
      if (!skill) {
        throw new RefusedError(
          `There is no such skill. There are: ${skills.map((each) => each.name).join(", ")}.`,
        );
      }
      if (file) return { value: inParts(await readFile(name, file), part, resultTokens) };
      return {
        value: inParts(skillHeading(name) + skill.body, part, resultTokens),
        workingSet: { skills: [name], tools: toolsNamedIn(skill.body) },
      };
    },
  });
}

/** Words that look like tools' names, so that those are shown even when there are too many to show all. */
function toolsNamedIn(text: string): string[] {
  const words = [...new Set(text.match(/[a-z\d]+(?:[_-]+[a-z\d]+)*/gi))].filter(({ length }) => length <= 64);
  const ofServers = words.filter((word) => word.includes("__"));
  // These may as well be the names of fields, so they must not crowd out the certain ones.
  const others = words.filter((word) => /^[a-z\d]+_[^_]/.test(word));
  return [...new Set([...ofServers, ...others])].slice(0, MOST_NAMED_TOOLS).reverse();
}
