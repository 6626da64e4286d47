import { chmodSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { appendLines, readTextFile } from "../../config/text-file.js";
import { loadVariables } from "../../config/variables.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Answers } from "./questions.js";
import { envFile, envLine, NOTES_TOOL, settingsFile } from "./templates.js";

const IGNORED = [".env", "data/"];
const OTHER_USERS = 0o007;

/** Adds what the folder lacks, and says what it did and what is left for the user. */
export function writeBotFolder(folder: string, { variables, contextTokens }: Answers): string[] {
  try {
    for (const name of ["tools", "knowledge"]) mkdirSync(join(folder, name), { recursive: true });
    return [
      `In ${folder}:`,
      // First, so that the tokens are never there to be committed.
      ignoreSecrets(folder),
      writeVariables(folder, variables),
      writeSettings(folder, contextTokens),
      writeTool(folder),
    ];
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `Cannot write to ${folder} (${messageOf(error)}). Name a folder that you may write to.`,
    );
  }
}

/** False if something is there already, be it only a link. */
function create(path: string, text: string, mode?: number): boolean {
  try {
    writeFileSync(path, text, { flag: "wx", mode });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function ignoreSecrets(folder: string): string {
  const path = join(folder, ".gitignore");
  const text = readTextFile(path) ?? "";
  const bare = (line: string): string => line.trim().replace(/^\/|\/$/g, "");
  const missing = IGNORED.filter((entry) => !text.split("\n").map(bare).includes(bare(entry)));
  if (missing.length === 0) return "Kept .gitignore.";
  appendLines(path, missing);
  return text ? `Added ${missing.join(" and ")} to .gitignore.` : "Wrote .gitignore.";
}

function writeVariables(folder: string, variables: Answers["variables"]): string {
  const path = join(folder, ".env");
  const wanted = Object.entries(variables).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  const namesOf = (entries: [string, string][]): string => entries.map(([name]) => name).join(", ");
  const blank = namesOf(wanted.filter(([, value]) => !value));
  const fillIn = blank && ` Fill in ${blank} there.`;
  if (create(path, envFile(wanted), 0o600)) return `Wrote .env.${fillIn}`;

  const present: NodeJS.ProcessEnv = {};
  loadVariables(folder, present);
  const changed = wanted.filter(([name, value]) => !value || present[name] !== value);
  const added = changed.filter(([, value]) => value);
  // Half of a new choice beside half of an old one could send a key to the wrong server.
  const clashes = Object.entries(variables).some(
    ([name, value]) =>
      present[name] !== value && (present[name] || (name === "OPENAI_BASE_URL" && present.OPENAI_API_KEY)),
  );
  if (clashes || added.length === 0) {
    return changed.length > 0
      ? `Kept .env as it is. Set these in it yourself: ${namesOf(changed)}.`
      : "Kept .env.";
  }
  chmodSync(path, statSync(path).mode & ~OTHER_USERS);
  appendLines(path, added.map(envLine));
  return `Added ${namesOf(added)} to .env.${fillIn}`;
}

function writeSettings(folder: string, contextTokens: number | undefined): string {
  const name = existsSync(join(folder, "errand.yml")) ? "errand.yml" : "errand.yaml";
  if (create(join(folder, name), settingsFile(contextTokens))) return `Wrote ${name}.`;
  return contextTokens
    ? `Kept ${name} as it is. Set model.contextTokens to ${contextTokens} in it yourself.`
    : `Kept ${name}.`;
}

/** A bot that has tools of its own is given no example. */
function writeTool(folder: string): string {
  const isEmpty = readdirSync(join(folder, "tools")).every((name) => name.startsWith("."));
  return isEmpty && create(join(folder, "tools", "notes.ts"), NOTES_TOOL)
    ? "Wrote tools/notes.ts, an example of a tool that needs approval."
    : "Kept tools/.";
}
