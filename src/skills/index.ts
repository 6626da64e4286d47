import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, RefusedError } from "../ports/errors.js";
import type { Log } from "../ports/log.js";
import {
  isPassedOver,
  isSkillFile,
  listReferences,
  MOST_LISTED_FILES,
  readReference,
  readSkillFile,
} from "./folder.js";
import { parseSkillFile, type SkillFile, toSkillName } from "./skill-file.js";

/** Not `skills/`: a clone's root is also a bot folder, where that name is the operator's. */
const SHIPPED = fileURLToPath(new URL("../../shipped-skills", import.meta.url));

export interface Skills {
  /** In name order. */
  list(): { name: string; description: string }[];
  /** The instructions, then the list of reference files. Undefined if there is no such skill. */
  body(name: string): string | undefined;
  /** Rejects with a `RefusedError` unless it is a text file of bounded size inside that skill's folder. */
  readFile(name: string, path: string): Promise<string>;
  /** What looked like a skill and was left out. */
  problems: { file: string; reason: string }[];
}

interface Skill extends SkillFile {
  file: string;
  root: string;
  references: string[];
}

type Report = (file: string, reason: string) => void;

/** Reads the bot folder's skills and the shipped ones. One that is unusable is logged, and the rest load. */
export function loadSkills(folder: string, log: Log): Skills {
  const problems: Skills["problems"] = [];
  const report: Report = (file, reason) => {
    problems.push({ file, reason });
    log.warn({ file, reason }, "skill left out");
  };

  const skills = new Map<string, Skill>();
  for (const skill of ["skills", ".agents/skills"].flatMap((path) => skillsIn(join(folder, path), report))) {
    const first = skills.get(skill.name);
    if (!first) skills.set(skill.name, skill);
    else if (first.root !== skill.root) {
      report(skill.file, `${first.file} has the same name. Rename one of them.`);
    }
  }
  for (const skill of skillsIn(SHIPPED, report)) if (!skills.has(skill.name)) skills.set(skill.name, skill);

  const listed = [...skills.values()]
    .map(({ name, description }) => ({ name, description }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const find = (name: string): Skill | undefined => skills.get(toSkillName(name));

  return {
    problems,
    list: () => listed,
    body(name) {
      const skill = find(name);
      return skill && skill.instructions + describeReferences(skill.references);
    },
    async readFile(name, path) {
      const skill = find(name);
      if (!skill) throw new RefusedError("There is no such skill.");
      return readReference(skill.root, path);
    },
  };
}

function skillsIn(directory: string, report: Report): Skill[] {
  let names: string[] = [];
  try {
    names = readdirSync(directory).sort();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") report(directory, reasonOf(error));
  }
  return names
    .filter((name) => !isPassedOver(name))
    .flatMap((name) => skillAt(join(directory, name), report) ?? []);
}

function skillAt(path: string, report: Report): Skill | undefined {
  let file = path;
  try {
    if (!statSync(path).isDirectory()) {
      const isMeantAsSkill = /^(?!readme).*\.(md|zip|skill)$/i.test(basename(path));
      if (isMeantAsSkill) {
        report(path, "A skill is a folder of its own, as in skills/NAME/SKILL.md. Move or unpack it.");
      }
      return undefined;
    }
    const fileName = readdirSync(path).sort().find(isSkillFile);
    if (!fileName) throw new RefusedError("It has no SKILL.md. Put one directly in this folder.");
    file = join(path, fileName);
    const root = realpathSync.native(path);
    return {
      ...parseSkillFile(readSkillFile(file), basename(path)),
      file,
      root,
      references: listReferences(root),
    };
  } catch (error) {
    report(file, reasonOf(error));
    return undefined;
  }
}

function reasonOf(error: unknown): string {
  return error instanceof RefusedError ? error.message : `It cannot be read (${messageOf(error)}).`;
}

function describeReferences(paths: string[]): string {
  if (paths.length === 0) return "";
  const lines = paths.slice(0, MOST_LISTED_FILES).map((path) => `- ${path}`);
  if (paths.length > MOST_LISTED_FILES) lines.push("(and more)");
  return `\n\nFiles of this skill, which load_skill reads when given one as file:\n${lines.join("\n")}`;
}
