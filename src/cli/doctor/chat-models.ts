import { settingsOfModel } from "../../agent/models/choice.js";
import { SILENT_LOG as log } from "../../config/log.js";
import type { ModelServer } from "../../config/model-servers.js";
import { parseSettings } from "../../config/settings.js";
import { createModel } from "../../model/index.js";
import { type Finding, info, warning } from "../../ports/findings.js";
import { DEFAULT_MODEL } from "../../ports/settings.js";
import { runCheck, unchecked } from "./check.js";
import type { Examination } from "./config.js";
import { count, probeContext, probeSize } from "./context.js";
import { checkEmbeddings, checkToolCall, namingOf } from "./model.js";

const NO_MODEL = "No model is set, so only commands work.";
const NO_DEFAULT_MODEL = "No default model is set, so only commands work in channels that name no model.";
const SET_MODEL = "Set OPENAI_API_KEY, or OPENAI_BASE_URL, in .env.";

export async function checkModels(examination: Examination): Promise<Finding[]> {
  const { environmentFor, settings, modelServers } = examination;
  const environment = environmentFor("OPENAI");
  if (!environment) return unchecked(".env");
  const { model, embeddings } = environment;
  const hasNamed = Boolean(settings?.models.size);
  const { limitMs = (settings ?? parseSettings("")).model.idleTimeoutMs } = examination;
  const results = await Promise.all([
    model ? [] : [warning(`${hasNamed ? NO_DEFAULT_MODEL : NO_MODEL} ${SET_MODEL}`)],
    ...checkChatModels(modelServers ?? new Map(model && [[DEFAULT_MODEL, model]]), examination),
    hasNamed && !modelServers ? [info("Those under models are not checked until each has its server.")] : [],
    embeddings ? runCheck((signal) => checkEmbeddings(embeddings, signal), limitMs) : [],
  ]);
  return results.flat();
}

/** Models on one server take turns, or one would spend its time limit waiting for another. */
function checkChatModels(servers: Map<string, ModelServer>, examination: Examination): Promise<Finding[]>[] {
  const latest = new Map<string | undefined, Promise<Finding[]>>();
  return [...servers].map(async ([key, server]) => {
    const check = Promise.resolve(latest.get(server.baseUrl)).then(() => checkChat(key, server, examination));
    latest.set(server.baseUrl, check);
    const label = key === DEFAULT_MODEL ? "" : `${key}: `;
    return (await check).map((finding) => ({ ...finding, message: label + finding.message }));
  });
}

async function checkChat(key: string, server: ModelServer, examination: Examination): Promise<Finding[]> {
  const { settings, probe, announce } = examination;
  const own = settingsOfModel(settings ?? parseSettings(""), key);
  const { contextTokens, reasoning } = own;
  const { limitMs = own.idleTimeoutMs } = examination;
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
