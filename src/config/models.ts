import { z } from "zod";
import {
  DEFAULT_MODEL,
  type ModelSettings,
  type NamedModel,
  REASONING_EFFORTS,
  type Settings,
} from "../ports/settings.js";
import { MINUTE_MS } from "../util/time.js";
import { timeout } from "./durations.js";
import { byForm, list, named, nonBlank, oneOf, refuse, scalar, section, wholeNumber } from "./fields.js";

/** The Responses API takes no less. */
const LEAST_OUTPUT_TOKENS = 16;

export const money = scalar("a plain number with a decimal point if any, such as 0.75", (typed) =>
  // 1.000 is one in some countries and a thousand in others.
  /^(\d+|\d*\.\d+)$/.test(typed) && !/^[1-9]\d{0,2}\.000$/.test(typed) ? Number(typed) : undefined,
);

export const modelKey = scalar("a name of letters, digits, dots, _ and -", (typed) =>
  /^[\w.-]+$/.test(typed) ? typed : undefined,
);

const prices = section({ input: money, cachedInput: money.optional(), output: money }).transform(
  ({ input, cachedInput = input, output }, context) =>
    // A reservation counts on this, since it cannot know what will be cached.
    cachedInput > input
      ? refuse(context, "is more than the price of input. Are the two swapped?", ["cachedInput"])
      : { input, cachedInput, output },
);

const SHARED_KEYS = {
  contextTokens: wholeNumber(2048).default(128_000),
  maxOutputTokens: wholeNumber(LEAST_OUTPUT_TOKENS).optional(),
  concurrency: wholeNumber().default(64),
  idleTimeout: timeout.default(2 * MINUTE_MS),
  reasoning: oneOf(...REASONING_EFFORTS).default("low"),
  prices: byForm(() => prices).optional(),
  fallback: list(modelKey).default([]),
};

export const defaultModel: z.ZodType<ModelSettings> = section(
  SHARED_KEYS,
  "The default model's name, server and key go in .env.",
).transform(({ idleTimeout, ...rest }) => ({ ...rest, idleTimeoutMs: idleTimeout }));

const address = scalar(
  "an address such as http://localhost:8080/v1, with no closing /chat/completions",
  (typed) => {
    const url = URL.parse(typed);
    const isHttp = url && /^https?:$/.test(url.protocol);
    return isHttp && !/\/(chat\/completions|responses)\/?$/.test(url.pathname) ? typed : undefined;
  },
);

/** One with a password is refused without being quoted. */
const baseUrl = z
  .custom(
    (value) => typeof value !== "string" || !value.includes("@"),
    "must not hold a user or password. Name the key's variable in apiKey.",
  )
  .pipe(address);

/** Unlike other values, a wrong one is not quoted: it may be the key itself. */
const keyVariable = nonBlank("a variable").transform(
  (typed, context) =>
    /^\$\{([a-z_]\w*)\}$/i.exec(typed)?.[1] ??
    refuse(context, `must name a variable, as in "$\{SPARE_KEY}". Put the key itself in .env.`),
);

export const namedModels: z.ZodType<Map<string, NamedModel>> = named(
  modelKey,
  section({
    name: nonBlank("the model's name on its server"),
    baseUrl: baseUrl.optional(),
    api: oneOf("responses", "chat").optional(),
    apiKey: keyVariable.optional(),
    ...SHARED_KEYS,
  }).transform(({ idleTimeout, apiKey, ...rest }) => ({
    ...rest,
    idleTimeoutMs: idleTimeout,
    keyVariable: apiKey,
  })),
);

/** What no one key can show. */
export function checkModels(
  { model, models, channels, budgets }: Pick<Settings, "model" | "models" | "channels" | "budgets">,
  context: z.RefinementCtx,
): void {
  const keys = [DEFAULT_MODEL, ...models.keys()];
  const checkKey = (key: string, path: string[]): void => {
    if (keys.includes(key)) return;
    refuse(
      context,
      `names ${key}, which is not under models. Add it there, or use ${keys.join(" or ")}.`,
      path,
    );
  };
  const hasCostBudget = Object.values(budgets.costPerDay).some((limit) => limit !== undefined);
  const checkModel = (own: ModelSettings, key: string, path: string[]): void => {
    for (const other of own.fallback) checkKey(other, [...path, "fallback"]);
    if (own.fallback.includes(key))
      refuse(context, "names the model itself. Remove it.", [...path, "fallback"]);
    if ((own.maxOutputTokens ?? 0) > own.contextTokens / 2) {
      const fault = `leaves too little of the context for the prompt. Make it at most ${Math.floor(own.contextTokens / 2)}, or raise contextTokens.`;
      refuse(context, fault, [...path, "maxOutputTokens"]);
    }
    if (hasCostBudget && !own.prices) {
      const fix = `Add ${path.join(".")}.prices for a million tokens, such as {input: 0.75, output: 4.5}; a free model's are 0.`;
      refuse(context, `cannot be counted without prices. ${fix}`, ["budgets", "costPerDay"]);
    }
  };

  if (models.has(DEFAULT_MODEL)) {
    refuse(context, "is the name of the model in .env. Choose another.", ["models", DEFAULT_MODEL]);
  }
  checkModel(model, DEFAULT_MODEL, ["model"]);
  for (const [key, own] of models) checkModel(own, key, ["models", key]);
  for (const [channel, own] of channels) if (own.model) checkKey(own.model, ["channels", channel, "model"]);
}
