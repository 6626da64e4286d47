import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve, sep } from "node:path";
import type { ModuleCache } from "jiti";
import * as zod from "zod";
import { LONGEST_TIMER_MS } from "../config/durations.js";
import { setupError } from "../config/problems.js";
import { decodeText } from "../config/text-file.js";
import * as errand from "../extensions.js";
import { messageOf, SetupError } from "../ports/errors.js";
import { oneLine } from "../util/text.js";
import { cardFieldFaults } from "./checks/definition.js";
import type { Tool } from "./define-tool.js";

const SOURCE_FILE = /\.[cm]?[jt]s(\.txt)?$/i;
const PASSED_OVER = /^[_.]|\.(test|spec)\.|\.d\.[cm]?ts$/;
const REQUIRED_KEYS = ["name", "description", "schema", "effect", "execute"];
/** Safeguards that an author may expect of a tool's definition, as other libraries have them there. */
const OPERATORS_KEYS =
  /^((needs|requires?)(Approval|Confirmation)|approval|approvers|quorum|whenTotal|enabled|rateLimit\w*)$/;

/** An export that is meant as a tool, before it is checked. */
type Draft = Record<string, unknown>;

/** Loads the files directly in the folder's `tools/`, in name order. Throws one `SetupError` for all faults. */
export async function loadTools(folder: string): Promise<Tool[]> {
  const files = listToolFiles(resolve(folder, "tools"));
  if (files[0] === undefined) return [];
  const importFile = await createImporter(files[0]);

  const fileOfDraft = new Map<Draft, string>();
  const problems: string[] = [];
  for (const file of files) {
    const name = basename(file).replace(SOURCE_FILE, (ending) => ending.toLowerCase().replace(".txt", ""));
    if (name !== basename(file)) {
      problems.push(
        `${file} is not loaded, because of its ending. Rename it to ${name}, or start its name with _.`,
      );
      continue;
    }
    try {
      const drafts = draftsIn(await importFile(file));
      if (drafts.length === 0) {
        const fix = `Export defineTool({ ${REQUIRED_KEYS.join(", ")} }), or start a helper file's name with _.`;
        problems.push(`${file} exports no tool. ${fix}`);
      }
      for (const draft of drafts) if (!fileOfDraft.has(draft)) fileOfDraft.set(draft, file);
    } catch (error) {
      problems.push(explainLoadFailure(file, error));
    }
  }

  const fileOfName = new Map<unknown, string>();
  for (const [draft, file] of fileOfDraft) {
    const faults = faultsOf(draft);
    const earlier = fileOfName.get(draft.name);
    if (earlier) faults.push(`has the same name as one in ${earlier}. Rename one of them.`);
    else if (draft.name) fileOfName.set(draft.name, file);
    const subject = typeof draft.name === "string" ? `the tool "${draft.name}"` : "a tool";
    problems.push(...faults.map((fault) => `${file}: ${subject} ${fault}`));
  }
  if (problems.length > 0) throw setupError(problems);
  return [...fileOfDraft.keys()] as unknown as Tool[];
}

/** The same checks for tools that are given in code, beside those already `loaded`. */
export function checkTools(given: Tool[], loaded: Tool[]): void {
  const problems = given.flatMap((tool, index) => {
    const faults = faultsOf({ ...tool, execute: tool?.execute });
    if ([...loaded, ...given.slice(0, index)].some((other) => other?.name === tool?.name)) {
      faults.push("has the same name as another tool. Rename one of them.");
    }
    return faults.map((fault) => `tools[${index}] ${fault}`);
  });
  if (problems.length > 0) throw setupError(problems);
}

function listToolFiles(directory: string): string[] {
  try {
    return readdirSync(directory)
      .filter((name) => SOURCE_FILE.test(name) && !PASSED_OVER.test(name))
      .sort()
      .map((name) => join(directory, name))
      .filter((path) => !statSync(path, { throwIfNoEntry: false })?.isDirectory());
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw new SetupError(`${directory} cannot be read (${messageOf(error)}). Make it a readable folder.`);
  }
}

async function createImporter(besideFile: string): Promise<(file: string) => Promise<unknown>> {
  const { createJiti } = await import("jiti");
  // jiti's disk cache is in the shared temporary folder, which is no place to run code from.
  const options = { fsCache: false, moduleCache: false };
  const hasOwnZod = createJiti(besideFile, options).esmResolve("zod", { try: true }) !== undefined;
  const virtualModules = hasOwnZod ? { errand } : { errand, zod, "zod/v4": zod };
  const jiti = createJiti(besideFile, { ...options, virtualModules });
  const cache: ModuleCache = {};

  return async (file) => {
    const filename = realpathSync(file).replaceAll(sep, "/");
    // Left to Node, a JavaScript file could find another copy of Errand, with another ToolError.
    const how = { filename, cache, async: true, forceTranspile: true };
    if (!cache[filename]?.loaded) await jiti.evalModule(readSource(filename), how);
    return cache[filename]?.exports;
  };
}

/** Unlike settings, code may have a use for the characters that `decodeText` takes for damage. */
function readSource(file: string): string {
  const bytes = readFileSync(file);
  return isUtf8(bytes) ? bytes.toString() : decodeText(bytes, file);
}

function explainLoadFailure(file: string, error: unknown): string {
  if (error instanceof SetupError) return error.message;
  const [cause = ""] = messageOf(error).split("\nRequire stack:");
  const stack = error instanceof Error ? error.stack : undefined;
  const line = stack?.split(`${file}:`)[1]?.match(/^\d+/)?.[0];
  const fix = /^Cannot find (module|package) '[^./]/.test(cause)
    ? "Install that package in the bot folder with npm install."
    : "Correct the file, or start its name with _ to leave it out.";
  return `${line ? `${file}:${line}` : file} failed to load (${oneLine(cause)}). ${fix}`;
}

function draftsIn(exported: unknown): Draft[] {
  // A CommonJS file may export one tool as the module itself.
  const candidates = isDraft(exported) ? [exported] : Object.values(exported ?? {}).flat();
  return candidates.filter(isDraft);
}

/** Loose enough to catch a tool with parts missing, and not a database client or a row of data. */
function isDraft(value: unknown): value is Draft {
  if (typeof value !== "object" || value === null) return false;
  return REQUIRED_KEYS.filter((key) => key in value).length >= ("execute" in value ? 2 : 3);
}

function faultsOf(draft: Draft): string[] {
  const { name, description, effect, execute, timeoutMs = 1, idempotent = false, secrets = [] } = draft;
  const misplaced = Object.keys(draft).find((key) => OPERATORS_KEYS.test(key));
  return [
    !(typeof name === "string" && /^[\w-]{1,64}$/.test(name)) &&
      "needs a name of 1 to 64 letters, digits, _ and -.",
    !(typeof description === "string" && description.trim()) &&
      "needs a description that tells the model when to use it.",
    effect !== "read" && effect !== "write" && 'needs effect: "read", or "write" if it changes anything.',
    typeof execute !== "function" && "needs an execute function.",
    !(typeof timeoutMs === "number" && timeoutMs >= 1 && timeoutMs <= LONGEST_TIMER_MS) &&
      `needs timeoutMs to be a number from 1 to ${LONGEST_TIMER_MS} (24 days).`,
    "timeout" in draft && "has a timeout, which is not read. Use timeoutMs, in milliseconds.",
    misplaced !== undefined && `has ${misplaced}, which is not read. Set it under tools in errand.yaml.`,
    typeof idempotent !== "boolean" && "needs idempotent to be true or false.",
    !(Array.isArray(secrets) && secrets.every((secret) => typeof secret === "string")) &&
      "needs secrets to be an array of argument names.",
    ...cardFieldFaults(draft),
    ...faultsOfSchema(draft.schema),
  ].filter((fault) => fault !== false);
}

function faultsOfSchema(schema: unknown): string[] {
  if (!(schema instanceof zod.ZodObject)) {
    return ['needs a schema made with z.object({ … }) of zod 4. Use import { z } from "errand".'];
  }
  try {
    zod.toJSONSchema(schema, { io: "input" });
    return [];
  } catch (error) {
    const fix = "Use types that JSON has, such as z.iso.date() for a date.";
    return [`has a schema that cannot become JSON Schema (${messageOf(error)}). ${fix}`];
  }
}
