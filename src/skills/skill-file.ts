import { isScalar, parseDocument } from "yaml";
import { RefusedError } from "../ports/errors.js";
import { clip, oneLine } from "../util/text.js";

export interface SkillFile {
  name: string;
  description: string;
  instructions: string;
}

/** The format's own limits. */
const LONGEST_NAME = 64;
const LONGEST_DESCRIPTION = 1024;

const FRONT_MATTER = /^\s*---+[^\S\n]*\n(.*?)^(?:---+|\.\.\.)[^\S\n]*$/ms;

/** Reads the text of a `SKILL.md`. Throws a `RefusedError` that says what it lacks. */
export function parseSkillFile(original: string, folderName: string): SkillFile {
  const text = original.replace(/\r\n?/g, "\n");
  const found = FRONT_MATTER.exec(text);
  if (found?.index !== 0) {
    throw new RefusedError(
      "It has no front matter. Start it with name and description, between two --- lines.",
    );
  }
  const frontMatter = (found[1] ?? "").replaceAll("\u00A0", " ");
  const name = toSkillName(readKey(frontMatter, "name") || folderName);
  const description = readKey(frontMatter, "description");
  const instructions = text
    .slice(found[0].length)
    .replace(/^\s*\n/, "")
    .trimEnd();

  if (!name || name.length > LONGEST_NAME) {
    throw new RefusedError(`Its name must be 1 to ${LONGEST_NAME} letters, digits and hyphens.`);
  }
  if (!description) {
    throw new RefusedError('It has no description. Add "description:" and say when to use it.');
  }
  if (!instructions) throw new RefusedError("It has no instructions. Write them below the front matter.");
  return { name, description: clip(description, LONGEST_DESCRIPTION), instructions };
}

/** `Release Notes` and `release_notes` are both `release-notes`. */
export function toSkillName(typed: string): string {
  return (
    typed
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  ).join("-");
}

/** Front matter is often not quite YAML. A fault in one key must cost neither that key nor the others. */
function readKey(frontMatter: string, key: string): string {
  const [, typed = ""] = new RegExp(`^${key} *:(.*(?:\\n(?![\\w-]+:|#).*)*)`, "im").exec(frontMatter) ?? [];
  const value = readYamlKey(frontMatter, key) ?? readYamlKey(`${key}: ${typed}`, key) ?? asTyped(typed);
  return oneLine(value);
}

function readYamlKey(yaml: string, key: string): string | undefined {
  const document = parseDocument(yaml, { schema: "failsafe" });
  const node = document.errors.length === 0 ? document.get(key, true) : undefined;
  if (!isScalar(node)) return undefined;
  // YAML would end "Post in #support when…" at the #.
  const isCutShort = node.type === "PLAIN" && /^ *#[^\s#]/.test(yaml.slice(node.range?.[1]));
  return isCutShort ? undefined : String(node.value ?? "");
}

/** Less the marker of a block, or the quotes around the whole. */
function asTyped(typed: string): string {
  return typed
    .trim()
    .replace(/^[|>][-+\d]*\s/, "")
    .replace(/^(["'])(.*)\1$/s, "$2");
}
