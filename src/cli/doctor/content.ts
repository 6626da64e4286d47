import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SILENT_LOG } from "../../config/log.js";
import { read } from "../../knowledge/documents.js";
import { load } from "../../knowledge/files.js";
import { scan } from "../../knowledge/scan.js";
import { scopeOf } from "../../knowledge/visibility.js";
import { type Finding, failure, ok, warning } from "../../ports/findings.js";
import type { Settings } from "../../ports/settings.js";
import { loadSkills } from "../../skills/index.js";

const FIX = "Errand searches without it until it is mended or taken out of knowledge/.";

export function* checkSkills(folder: string): Generator<Finding> {
  const { list, problems } = loadSkills(folder, SILENT_LOG);
  const names = list().map(({ name }) => name);
  yield ok(`Loaded: ${names.join(", ") || "none"}.`);
  for (const { file, reason } of problems) yield failure(`${file} is left out. ${reason}`);
}

/** Reads the files themselves, and leaves the index to the bot. A large folder gets `budgetMs`, and no failure. */
export async function* checkDocuments(
  folder: string,
  settings: Settings | undefined,
  budgetMs: number,
): AsyncGenerator<Finding> {
  const stopAt = Date.now() + budgetMs;
  const root = join(folder, "knowledge");
  const { files, problems } = scan(root);
  for (const name of settings?.knowledge.folders.keys() ?? []) {
    if (existsSync(join(root, name)) || files.some(({ scope }) => scope.includes(`${scopeOf(name)}/`))) {
      continue;
    }
    yield warning(
      `knowledge.folders.${name} matches no folder of knowledge/, so it restricts no file there. ` +
        "Correct its name in errand.yaml.",
    );
  }
  for (const { reason } of problems) yield failure(`${reason} ${FIX}`);

  let readable = 0;
  for (const [done, file] of files.entries()) {
    if (Date.now() > stopAt) {
      return yield warning(
        `There was time to read only ${done} of ${files.length} files. Give errand doctor a longer --timeout.`,
      );
    }
    const loaded = load(file);
    const { problem } = loaded.bytes ? await read(file.path, loaded.bytes) : loaded;
    if (problem) yield failure(`${problem} ${FIX}`);
    else readable++;
    // Reading text never waits, and would hold up the other checks' replies.
    await nextTurn();
  }
  yield ok(`Readable files in knowledge/: ${readable} of ${files.length}.`);
}
