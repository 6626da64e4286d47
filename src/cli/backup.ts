import { resolve } from "node:path";
import { loadEnvironment } from "../config/environment.js";
import { messageOf, SetupError } from "../ports/errors.js";
import { exportStores } from "../store/backup/export.js";
import { importStores } from "../store/backup/import.js";
import { type Item, type Source, STORE_NAMES, type StoreName } from "../store/backup/items.js";
import { readExportFile } from "../store/backup/read-file.js";
import { isSealed } from "../util/keyring.js";
import { printable } from "../util/table.js";
import { plural } from "../util/wording.js";
import { openSource, openTarget } from "./backup-stores.js";
import { stopRequested } from "./signals.js";

export interface ImportOptions {
  acceptRepeats?: boolean;
}

const REPEATS =
  "writes that were approved or asked for can run again with no click, and cards that were decided wait again";

export async function exportData(folder: string, typed: string): Promise<void> {
  const { redisUrl } = loadEnvironment(folder, process.env);
  const file = resolve(folder, typed);
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort());

  const open = (name: StoreName) => openSource({ folder, redisUrl }, name);
  await withStores(STORE_NAMES, open, async (sources) => {
    const strangers = (await Promise.all([...sources.values()].map((source) => source.strangers()))).flat();
    const { tally, wasRunning } = await exportStores(sources, file, stop.signal).catch((error) => {
      if (error instanceof SetupError) throw error;
      const cause = stop.signal.aborted ? "it was interrupted" : messageOf(error).replace(/\.$/, "");
      const fix = error.syscall
        ? " Name a file in a folder that exists, has room, and this user may write to."
        : "";
      throw new SetupError(`${file} was not written: ${cause}.${fix}`);
    });

    console.log(`Exported from ${sources.get("bot")?.where} to ${file}: ${tally}.`);
    console.log("It holds people's messages and sign-ins, so keep it private.");
    if (strangers.length > 0) {
      const some = printable(strangers.slice(0, 3).join(", "));
      console.error(`Warning: left out ${strangers.length} that this Errand does not know, such as ${some}.`);
    }
    if (wasRunning) {
      console.error(
        "Warning: Errand is running, so this is a backup, and importing it takes --accept-repeats. " +
          "To move the bot, stop it and export again.",
      );
    } else {
      console.log(
        "If this is a move, do not start Errand on this store again: each copy would run the same writes.",
      );
    }
  });
}

export async function importData(folder: string, typed: string, options: ImportOptions): Promise<void> {
  const { redisUrl, keyring } = loadEnvironment(folder, process.env);
  const file = resolve(folder, typed);

  const names = new Set<StoreName>(["bot"]);
  let locked = 0;
  const { exportedAt, wasRunning } = await readExportFile(file, (name, item) => {
    names.add(name);
    const value = sealableIn(item);
    if (isSealed(value) && !keyring?.canOpen(value)) locked++;
  });
  if (wasRunning && !options.acceptRepeats) {
    throw new SetupError(
      `${file} was exported at ${exportedAt} beside a running bot, which then went on with its work. ` +
        `Once it is imported, ${REPEATS}.\n` +
        "To move a bot, stop it and export again. To restore this backup all the same, add --accept-repeats.",
    );
  }

  const open = (name: StoreName) => openTarget({ folder, redisUrl }, name);
  await withStores(names, open, async (targets) => {
    const tally = await importStores(targets, file);
    console.log(`Imported into ${targets.get("bot")?.where}: ${tally}.`);
    console.error(
      `Warning: this is the bot as it was at ${exportedAt}. If it has run since, ${REPEATS}: ` +
        "check each card against the system that it changes. Never run both copies.",
    );
  });
  if (locked > 0) {
    console.error(
      `Warning: ERRAND_SECRET_KEY lacks the key to ${plural(locked, "encrypted value")}. ` +
        "Before you start Errand, set it as it was where the export was made.",
    );
  }
}

function sealableIn(item: Item): unknown {
  if (item.kind === "conversation") return item.state;
  return item.kind === "shelved" ? item.value : undefined;
}

async function withStores<Opened extends Source>(
  names: Iterable<StoreName>,
  open: (name: StoreName) => Promise<Opened>,
  use: (stores: Map<StoreName, Opened>) => Promise<void>,
): Promise<void> {
  const stores = new Map<StoreName, Opened>();
  try {
    for (const name of names) stores.set(name, await open(name));
    await use(stores);
  } finally {
    for (const store of stores.values()) await store.close();
  }
}
