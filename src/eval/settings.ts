import type { BotFolder } from "../app/bot-folder.js";
import { SetupError } from "../ports/errors.js";
import { DEFAULT_MODEL, type ModelSettings, type Settings } from "../ports/settings.js";

type Choice = Pick<BotFolder, "settings" | "modelServers">;

const NOBODY = { people: [], channels: [], servers: [] };

/**
 * The folder's settings, but that the cases' people are let in, and that no fallback answers for the
 * model under test. `chosen` is a key of `models`, or else a name on the default model's server.
 */
export function forEval(folder: Choice, chosen: string | undefined): Choice {
  const { settings, modelServers } = chosen === undefined ? folder : withOnly(folder, chosen);
  if (modelServers.size === 0) {
    throw new SetupError(
      "No model is set. Put OPENAI_API_KEY, or OPENAI_BASE_URL and OPENAI_MODEL, in .env.",
    );
  }
  const alone = <Own extends ModelSettings>(own: Own): Own => ({ ...own, fallback: [] });
  return {
    modelServers,
    settings: {
      ...settings,
      access: { ...settings.access, allow: {}, block: NOBODY },
      budgets: { ...settings.budgets, messagesPerMinute: Number.MAX_SAFE_INTEGER },
      model: alone(settings.model),
      models: new Map([...settings.models].map(([key, own]) => [key, alone(own)])),
    },
  };
}

function withOnly({ settings, modelServers }: Choice, typed: string): Choice {
  const main = modelServers.get(DEFAULT_MODEL);
  const [keyOfName] = [...modelServers].find(([, { model }]) => model === typed) ?? [];
  const chosen = modelServers.has(typed) ? typed : (keyOfName ?? typed);
  const server = modelServers.get(chosen) ?? (main && { ...main, model: chosen });
  if (!server) {
    throw new SetupError(
      `--model ${chosen} is not under models in errand.yaml, and .env names no server to ask for it.`,
    );
  }
  // The prices in the settings are another model's.
  const prices = server.model === main?.model ? settings.model.prices : undefined;
  const channels: Settings["channels"] = new Map(
    [...settings.channels].map(([key, own]) => [key, { ...own, model: undefined }]),
  );
  const model = settings.models.get(chosen) ?? { ...settings.model, prices };
  return {
    modelServers: new Map([[DEFAULT_MODEL, server]]),
    settings: { ...settings, model, models: new Map(), channels },
  };
}
