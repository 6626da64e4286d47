import { messageOf, SetupError } from "../../ports/errors.js";
import { type Item, type StoreName, type Target, unexpired } from "./items.js";
import { readExportFile } from "./read-file.js";
import { Tally } from "./tally.js";

/** Small enough for Redis to take within a request's deadline. */
const BATCH = { items: 500, characters: 1_000_000 };

/** Takes a file that has been checked. The bot's store comes first in `targets`. */
export async function importStores(targets: Map<StoreName, Target>, file: string): Promise<Tally> {
  const all = [...targets.values()];
  await requireStopped(all);
  // The bot's store is marked first and cleared last, so its mark speaks for the other too.
  if (!(await all[0]?.isUnfinished())) for (const target of all) await requireEmpty(target);

  try {
    for (const target of all) await target.begin();
    const tally = await copy(file, targets);
    // One may have been starting as the import began.
    await requireStopped(all);
    for (const target of all.toReversed()) await target.finish();
    return tally;
  } catch (error) {
    throw new SetupError(
      `The import stopped part-way. ${messageOf(error).replace(/\.?$/, ".")}\n` +
        "Put that right and run it again. Errand does not start on part of an import.",
    );
  }
}

async function copy(file: string, targets: Map<StoreName, Target>): Promise<Tally> {
  const tally = new Tally();
  let batch = { store: "bot" as StoreName, items: [] as Item[], characters: 0 };
  const flush = async (next: StoreName): Promise<void> => {
    if (batch.items.length > 0) await targets.get(batch.store)?.write(batch.items);
    batch = { store: next, items: [], characters: 0 };
  };

  await readExportFile(file, async (store, stored, characters) => {
    const item = unexpired(stored);
    if (!item) return;
    const isFull = batch.items.length >= BATCH.items || batch.characters + characters > BATCH.characters;
    if (isFull || store !== batch.store) await flush(store);
    batch.items.push(item);
    batch.characters += characters;
    tally.add(item);
  });
  await flush("bot");
  return tally;
}

async function requireStopped(targets: Target[]): Promise<void> {
  for (const target of targets) {
    if (await target.isInUse()) {
      throw new SetupError(`Errand is running on ${target.where}. Stop every replica first.`);
    }
  }
}

async function requireEmpty(target: Target): Promise<void> {
  if (await target.isUnfinished()) return;
  for await (const item of target.items()) {
    if (!unexpired(item)) continue;
    throw new SetupError(
      `The store in ${target.where} is not empty, and an import neither merges nor overwrites. ${target.howToEmpty}`,
    );
  }
}
