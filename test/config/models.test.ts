import { expect, it } from "vitest";
import { findModelServers, type ModelServer } from "../../src/config/model-servers.js";
import { parseSettings } from "../../src/config/settings.js";
import { refusalOf } from "./support.js";

const URL = "http://localhost:8080/v1";
const KEY = `apiKey: "\${SPARE}"`;
const spare = (keys: string) => `models: {spare: {name: q, ${keys}}}`;

it.each([
  ["budgets: {costPerDay: {user: 2}}", /costPerDay cannot be counted without prices. Add model.prices/],
  [
    `model: {prices: {input: 1, output: 1}}\n${spare("")}\nbudgets: {costPerDay: {total: 2}}`,
    /:3: .*Add models.spare.prices/,
  ],
  ["budgets: {costPerDay: 5}", /a section with the keys user, channel, total/],
  ["budgets: {costPerDay: {user: $2}}", /user is "\$2", but must be a plain number/],
  ["budgets: {costPerDay: {user: 1.000}}", /must be a plain number/],
  ["budgets: {costPerDay: {user: -1}}", /must be a plain number/],
  ["model: {prices: {input: 0,75, output: 1}}", /a comma ends a value/],
  ["model: {prices: {input: 1}}", /prices.output is empty/],
  ["model: {prices: {input: 1, cachedInput: 10, output: 1}}", /cachedInput is more than the price of input/],
  ["model: {reasoning: off}", /must be none or low or medium or high/],
  ["model: {name: gpt-5}", /name, server and key go in .env/],
  ["model: {maxOutputToken: 100}", /Did you mean maxOutputTokens/],
  ["model: {contextTokens: 4096, maxOutputTokens: 4000}", /at most 2048, or raise contextTokens/],
  [`model: {fallback: spar}\n${spare("")}`, /fallback names spar.*use default or spare/],
  [spare("fallback: spare"), /names the model itself/],
  ["channels: {hr: {model: qwen3}}", /channels.hr.model names qwen3, which is not under models/],
  ["models: {default: {name: q}}", /is the name of the model in .env/],
  ["models: {spare: qwen3}", /a section with the keys name, baseUrl/],
  ["models: {spare: {api: chat}}", /spare.name is empty/],
  [spare("baseURL: x"), /Did you mean baseUrl/],
  [spare('baseUrl: "localhost:8080"'), /must be an address such as/],
  [spare(`baseUrl: "${URL}/chat/completions"`), /no closing \/chat\/completions/],
  [spare('baseUrl: "http://me:hunter2@localhost/v1"'), /must not hold a user or password/],
  [spare("apiKey: hunter2"), /must name a variable/],
])("refuses %j", (yaml, expected) => {
  const message = refusalOf(() => parseSettings(yaml));
  expect(message).toMatch(expected);
  expect(message).not.toContain("hunter2");
});

const OPENAI: ModelServer = { model: "m", api: "responses", apiKey: "main" };
const REGION = { ...OPENAI, baseUrl: "https://eu.api.openai.com/v1" };
const LOCAL: ModelServer = { ...OPENAI, api: "chat", baseUrl: "http://localhost:1/v1" };

it.each<[string, ModelServer | undefined, Partial<ModelServer> | RegExp]>([
  ["", LOCAL, LOCAL],
  [`baseUrl: "${URL}"`, OPENAI, { baseUrl: URL, api: "chat" }],
  [`baseUrl: "${URL}", ${KEY}`, undefined, { baseUrl: URL, api: "chat", apiKey: "own" }],
  [KEY, OPENAI, { api: "responses", apiKey: "own" }],
  [KEY, REGION, { ...REGION, apiKey: "own" }],
  [KEY, LOCAL, /Give it a baseUrl/],
  ["", undefined, /has no server/],
  [`apiKey: "\${UNSET}"`, OPENAI, /needs UNSET, which is not set/],
  ['baseUrl: "https://api.openai.com/v1"', LOCAL, /Give it an apiKey/],
])("finds the server of {%s} beside %j", (keys, main, expected) => {
  const find = () => findModelServers(parseSettings(spare(keys)), main, { SPARE: "own" }).get("spare");
  if (expected instanceof RegExp) expect(refusalOf(find)).toMatch(expected);
  else expect(find()).toEqual({ ...expected, model: "q" });
});
