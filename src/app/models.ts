import { settingsOfModel } from "../agent/models/choice.js";
import type { ModelServer } from "../config/model-servers.js";
import type { Log } from "../ports/log.js";
import type { Model } from "../ports/model.js";
import type { Settings } from "../ports/settings.js";

/** The SDK is loaded only if there is a model to reach. */
export async function connectModels(
  servers: Map<string, ModelServer>,
  settings: Settings,
  log: Log,
): Promise<Map<string, Model>> {
  if (servers.size === 0) return new Map();
  const { createModel } = await import("../model/index.js");
  return new Map(
    [...servers].map(([key, server]) => {
      const { idleTimeoutMs, reasoning } = settingsOfModel(settings, key);
      return [key, createModel({ ...server, idleTimeoutMs, reasoning, log })];
    }),
  );
}
