import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MAKE_SECRET_KEY } from "../../config/accounts.js";
import { appendLines, readTextFile } from "../../config/text-file.js";
import { loadVariables } from "../../config/variables.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Answers } from "./questions.js";
import { envFile, envLine, NOTES_TOOL, settingsFile } from "./templates.js";

const IGNORED = [".env", "data/"];
const OTHER_USERS = 0o007;

/** Adds what the folder lacks, and says what it did and what is left for the user. */
export function writeBotFolder(
  folder: string,
  { variables, contextTokens }: Answers,
  hasKey: boolean,
): string[] {
  try {
    for (const name of ["tools", "knowledge"]) mkdirSync(join(folder, name), { recursive: true });
    return [
      `In ${folder}:`,
      // First, so that the tokens are never there to be committed.
      ignoreSecrets(folder),
      ...writeEnvFile(folder, variables, hasKey),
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

/** A key that is set anywhere is never replaced, since nothing else opens what it has sealed. */
function writeEnvFile(folder: string, variables: Answers["variables"], hasKey: boolean): string[] {
  const { said, isLeftAlone } = writeVariables(folder, variables);
  if (hasKey) return [said];
  return [
    said,
    isLeftAlone
      ? `Set ERRAND_SECRET_KEY there too, to encrypt sign-ins. ${MAKE_SECRET_KEY}`
      : writeKey(folder),
  ];
}

function writeVariables(
  folder: string,
  variables: Answers["variables"],
): { said: string; isLeftAlone?: boolean } {
  const path = join(folder, ".env");
  const wanted = Object.entries(variables).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  const namesOf = (entries: [string, string][]): string => entries.map(([name]) => name).join(", ");
  const blank = namesOf(wanted.filter(([, value]) => !value));
  const fillIn = blank && ` Fill in ${blank} there.`;
  if (create(path, envFile(wanted), 0o600)) return { said: `Wrote .env.${fillIn}` };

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
      ? { said: `Kept .env as it is. Set these in it yourself: ${namesOf(changed)}.`, isLeftAlone: true }
      : { said: "Kept .env." };
  }
  chmodSync(path, statSync(path).mode & ~OTHER_USERS);
  appendLines(path, added.map(envLine));
  return { said: `Added ${namesOf(added)} to .env.${fillIn}` };
}

function writeKey(folder: string): string {
  const path = join(folder, ".env");
  chmodSync(path, statSync(path).mode & ~OTHER_USERS);
  appendLines(path, [envLine(["ERRAND_SECRET_KEY", randomBytes(32).toString("hex")])]);
  return "Made ERRAND_SECRET_KEY in .env. It encrypts sign-ins, so keep a copy.";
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
