import { z } from "zod";
import { skillHeading } from "../../agent/memory/prompt.js";
import { RefusedError } from "../../agent/ports/errors.js";
import type { Skill } from "../../agent/ports/tools.js";
import { builtin, type Definition } from "../definitions.js";
import { inParts, partNumber } from "./parts.js";

export const LOAD_SKILL = "load_skill";

/** A skill is only text for the model. It grants nothing: each call that follows meets its own policy. */
export function loadSkill(
  skills: Skill[],
  readFile: (name: string, path: string) => Promise<string>,
  resultTokens: number,
): Definition {
  return builtin({
    name: LOAD_SKILL,
    tier: "bookkeeping",
    description: "Load a skill, or one of its files.",
    schema: z.object({ name: z.string(), file: z.string().optional(), part: partNumber }),
    isOffered: () => skills.length > 0,
    async run({ name, file, part }) {
      const skill = skills.find((candidate) => candidate.name === name);
      if (!skill) {
        throw new RefusedError(
          `There is no such skill. There are: ${skills.map((each) => each.name).join(", ")}.`,
        );
      }
      // Words that look like tools' names, so that those are shown even when there are too many to show all.
      const tools = [...new Set(skill.body.match(/\b[a-z\d]+_\w{1,60}\b/g))].slice(0, 5);
      if (file) return { value: inParts(await readFile(name, file), part, resultTokens) };
      return {
        value: inParts(skillHeading(name) + skill.body, part, resultTokens),
        desk: { skills: [name], tools },
      };
    },
  });
}
