import { randomInt } from "node:crypto";
import { settingOf } from "../../agent/models/failures.js";
import type { Environment } from "../../config/environment.js";
import { createEmbedder, variablesOf } from "../../model/embeddings.js";
import { CHECK_URL } from "../../model/failures.js";
import { asObject } from "../../model/loose-json.js";
import { SetupError } from "../../ports/errors.js";
import { type Finding, failure, ok } from "../../ports/findings.js";
import { parseJson } from "../../ports/json.js";
import { type Model, ModelError, type ModelFailure, type ModelRequest } from "../../ports/model.js";
import { DEFAULT_MODEL } from "../../ports/settings.js";

/** Room for a model that reasons before it answers, within the smallest context that Errand takes. */
const REPLY_TOKENS = 1500;

const TOOLS_FIX =
  "Choose a model that can call tools, and turn on the server's tool parser: " +
  "--jinja for llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM.";

/** Gives the variable or key in which the operator sets this of one model. */
export type Naming = (setting: string) => string;

export const namingOf =
  (modelKey: string): Naming =>
  (setting) =>
    settingOf(modelKey, setting);

/** A `catch` handler that puts the fix beside a model's failure. */
export function explaining(named: Naming): (error: unknown) => never {
  const name = named("name");
  const fixes: Partial<Record<ModelFailure, string>> = {
    unreachable: `Start the server, or check the network and ${named("baseUrl")}.`,
    unauthorized: `Set ${named("apiKey")} to a key that this server accepts.`,
    unknown_model: `Set ${name} to a model that this server has.`,
    quota: "Check the account's billing and spending limit.",
    rate_limited: "Try again in a minute, or raise the account's rate limit.",
    tools_unsupported: TOOLS_FIX,
    context_overflow: "Give the model a context of at least 2048 tokens on its server.",
    stalled: `For a slow model, raise ${named("idleTimeout")} in errand.yaml.`,
  };
  const checkUrl = name.startsWith("OPENAI_")
    ? CHECK_URL
    : `Check ${named("baseUrl")} (it usually ends in /v1) and ${named("api")}.`;
  return (error) => {
    if (!(error instanceof ModelError)) throw error;
    const reason = error.message.replace(CHECK_URL, checkUrl).replace(/\.$/, "");
    const fix = fixes[error.code] ?? `Check ${name}, and the server's log or status page.`;
    throw new SetupError(`The request for ${name} failed: ${reason}. ${fix}`);
  };
}

export const newCode = (): string => String(randomInt(100_000, 1_000_000));

/** The model must call a tool, and the server must then take the result: some fail only at that. */
export async function* checkToolCall(
  model: Model,
  signal: AbortSignal,
  named = namingOf(DEFAULT_MODEL),
  maxOutputTokens = REPLY_TOKENS,
): AsyncGenerator<Finding> {
  const order = newCode();
  const request: ModelRequest = {
    system: "You look orders up with the tool. Answer in a few words.",
    messages: [{ role: "user", text: `What is the status of order ${order}?` }],
    tools: [
      {
        name: "order_status",
        description: "Look an order up by its number.",
        parameters: { type: "object", properties: { order: { type: "string" } }, required: ["order"] },
      },
    ],
    maxOutputTokens: Math.min(maxOutputTokens, REPLY_TOKENS),
  };
  const { message, truncated } = await model.complete(request, { signal }).catch(explaining(named));
  if (truncated) {
    const room = maxOutputTokens < REPLY_TOKENS ? `Raise ${named("maxOutputTokens")} or lower` : "Lower";
    return yield failure(
      `${model.name} wrote ${request.maxOutputTokens} tokens without getting to its tool call. ${room} ${named("reasoning")} in errand.yaml.`,
    );
  }
  const call = message.calls.find(({ name }) => name === "order_status");
  if (!call) {
    return yield failure(`${model.name} answered without calling the tool that it needed. ${TOOLS_FIX}`);
  }
  if (String(asObject(parseJson(call.arguments)).order) !== order) {
    return yield failure(`${model.name} called a tool with the wrong arguments. ${TOOLS_FIX}`);
  }

  const results = message.calls.map(({ id }) => ({ role: "tool" as const, callId: id, text: "shipped" }));
  await model
    .complete({ ...request, messages: [...request.messages, message, ...results] }, { signal })
    .catch(explaining(named));
  yield ok(`${model.name} called a tool and took its result.`);
}

export async function* checkEmbeddings(
  server: NonNullable<Environment["embeddings"]>,
  signal: AbortSignal,
): AsyncGenerator<Finding> {
  const { url, key } = variablesOf(server);
  const variables: Record<string, string> = { name: "OPENAI_EMBEDDING_MODEL", baseUrl: url, apiKey: key };
  const [vector] = await createEmbedder(server)
    .embed(["refund policy"], signal)
    .catch(explaining((setting) => variables[setting] ?? settingOf(DEFAULT_MODEL, setting)));
  yield ok(`${server.model} gives vectors of ${vector?.length} numbers.`);
}
