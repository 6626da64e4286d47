import { SetupError } from "../../ports/errors.js";
import { FORMAT_VERSION } from "../../ports/store.js";
import { type Source, type StoreName, unexpired } from "./items.js";
import { FILE_VERSION } from "./lines.js";
import { Tally } from "./tally.js";
import { writeExportFile } from "./write-file.js";

export interface Exported {
  tally: Tally;
  wasRunning: boolean;
}

export async function exportStores(
  sources: Map<StoreName, Source>,
  file: string,
  signal?: AbortSignal,
): Promise<Exported> {
  const tally = new Tally();
  let wasRunning = false;
  const isInUse = async (): Promise<boolean> =>
    (await Promise.all([...sources.values()].map((source) => source.isInUse()))).includes(true);

  async function* lines(): AsyncGenerator<object> {
    const exportedAt = new Date().toISOString();
    yield { errand: "export", version: FILE_VERSION, format: FORMAT_VERSION, exportedAt };
    wasRunning = await isInUse();
    for (const [name, source] of sources) {
      yield { kind: "store", name };
      for await (const stored of source.items()) {
        const item = unexpired(stored);
        if (!item) continue;
        tally.add(item);
        yield item;
      }
    }
    // An empty backup of the wrong store would be noticed only when it is needed.
    if (tally.isEmpty) {
      throw new SetupError(
        `Nothing is stored in ${sources.get("bot")?.where}. Run this in the bot's folder, with REDIS_URL as the bot has it.`,
      );
    }
    wasRunning ||= await isInUse();
    yield { kind: "summary", wasRunning };
  }

  await writeExportFile(file, lines(), signal);
  return { tally, wasRunning };
}
