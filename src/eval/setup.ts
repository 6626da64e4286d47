import type { BotFolder } from "../app/bot-folder.js";
import { connectModels } from "../app/models.js";
import { peekAtBackend } from "../app/open-backend.js";
import { openToolSources } from "../app/tool-sources.js";
import type { Log } from "../ports/log.js";
import type { EvalCase } from "./cases.js";
import { openScratchBackend } from "./scratch.js";
import { forEval } from "./settings.js";
import { openStage, type Setup } from "./stage.js";
import { checkToolNames } from "./tool-names.js";

/** Opens the folder's tools, documents and models once, for all attempts at these cases. */
export async function openSetup(
  configured: BotFolder,
  cases: EvalCase[],
  chosenModel: string | undefined,
  log: Log,
): Promise<Setup & { close(): Promise<void> }> {
  const { folder, environment } = configured;
  const { redisUrl, platforms } = environment;
  const [platform = "slack"] = Object.keys(platforms);
  const { settings, modelServers } = forEval(configured, chosenModel);
  const models = await connectModels(modelServers, settings, log);
  // The bot's own sign-ins and uploaded documents serve here too.
  const shared = (await peekAtBackend(folder, redisUrl, log)) ?? (await openScratchBackend(log));
  const sources = await openToolSources(configured, shared.store, log);
  const close = (): Promise<void> => sources.close().finally(() => shared.close());
  const setup = { settings, ownTools: configured.tools, sources, models, platform, log, close };
  try {
    // Otherwise the first cases would meet fewer tools and documents than the last.
    await sources.ready();
    const stage = await openStage(setup);
    await checkToolNames(cases, stage.tools).finally(stage.close);
    return setup;
  } catch (error) {
    await close();
    throw error;
  }
}
