import { settingsOfModel } from "../../agent/models/choice.js";
import type { ModelServer } from "../../config/model-servers.js";
import { parseSettings } from "../../config/settings.js";
import { createModel } from "../../model/index.js";
import { type Finding, info } from "../../ports/findings.js";
import type { Log } from "../../ports/log.js";
import { DEFAULT_MODEL, type Settings } from "../../ports/settings.js";
import { runCheck } from "./check.js";
import { count, type ProbeMode, probeContext, probeSize } from "./context.js";
import { checkToolCall, namingOf } from "./model.js";

interface Options {
  probe: ProbeMode;
  limitMs?: number;
  announce(text: string): void;
  log: Log;
}

/** Models on one server take turns, or one would spend its time limit waiting for another. */
export async function checkChatModels(
  servers: Map<string, ModelServer>,
  settings: Settings | undefined,
  options: Options,
): Promise<Finding[]> {
  const latest = new Map<string | undefined, Promise<Finding[]>>();
  const checks = [...servers].map(async ([key, server]) => {
    const check = Promise.resolve(latest.get(server.baseUrl)).then(() =>
      checkChatModel(key, server, settings, options),
    );
    latest.set(server.baseUrl, check);
    const label = key === DEFAULT_MODEL ? "" : `${key}: `;
    return (await check).map((finding) => ({ ...finding, message: label + finding.message }));
  });
  return (await Promise.all(checks)).flat();
}

async function checkChatModel(
  key: string,
  server: ModelServer,
  settings: Settings | undefined,
  options: Options,
): Promise<Finding[]> {
  const own = settingsOfModel(settings ?? parseSettings(""), key);
  const { contextTokens, reasoning } = own;
  const { probe, announce, log, limitMs = own.idleTimeoutMs } = options;
  const named = namingOf(key);
  // Longer than the limit, whose message has the better advice.
  const model = () => createModel({ ...server, reasoning, idleTimeoutMs: 2 * limitMs, log });
  const called = await runCheck(
    (signal) => checkToolCall(model(), signal, named, own.maxOutputTokens),
    limitMs,
  );
  if (probe === "skip") return [...called, info("The context size was not tried.")];
  if (!settings) return [...called, info("The context size is not tried until errand.yaml is put right.")];

  const size = probeSize(contextTokens, server.baseUrl, probe);
  announce(
    `Trying ${key === DEFAULT_MODEL ? "the model" : key}'s context with one request of up to ${count(size)} tokens, ` +
      "which a paid server bills. --context-probe skip leaves it out.",
  );
  const probed = await runCheck(
    (signal) => probeContext(model(), { size, contextTokens, named }, signal),
    limitMs,
    `The model is slow on a full context. Lower ${named("contextTokens")}, raise ${named("idleTimeout")}`,
  );
  // A wrong key or address fails both in the same words.
  return [...called, ...probed.filter(({ message }) => !called.some((other) => other.message === message))];
}
