import type { Address } from "./events.js";
import type { Greeting } from "./home.js";
import type { Json, JsonObject } from "./json.js";
import type { Platform } from "./platform.js";

/** `errand.yaml`, checked and with its defaults. "People" are users, Slack user groups or Discord roles. */
export interface Settings {
  instructions: string;
  /** For people whose platform does not say. */
  timeZone: string;
  admins: string[];
  greeting: Greeting;
  /** A request that has read outside text does nothing unasked. */
  guard: boolean;
  /** Those that ids in the settings may belong to, by name. */
  platforms: Map<string, Platform>;
  access: Access;
  /** Of the model that the environment names. */
  model: ModelSettings;
  models: Map<string, NamedModel>;
  limits: { stepsPerTurn: number; callsPerTurn: number; turnTimeMs: number; toolConcurrency: number };
  budgets: {
    messagesPerMinute: number;
    tokensPerDay: Record<BudgetName, number>;
    /** In the currency of the prices. */
    costPerDay: Partial<Record<BudgetName, number>>;
  };
  retention: { historyMs: number; factsMs: number; auditMs: number };
  /** `console` implies `api`. `hosts` are the names, beside loopback's, by which they may be reached. */
  http: { api: boolean; console: boolean; hosts: string[] };
  /** Pages under `domains`, or their subdomains, are fetched without approval. */
  web: { domains: string[]; search: boolean };
  /** Folders under `knowledge/`, such as `hr/payroll`, and the only channels that may search each. */
  knowledge: { folders: Map<string, { channels: string[] }> };
  /** By id, by lower-case name without `#`, or `dm`. */
  channels: Map<string, ChannelSettings>;
  /** By the name that ends each one's address. */
  webhooks: Map<string, WebhookSettings>;
  /** By name or glob, in which `*` is the only wildcard. */
  tools: Map<string, ToolSettings>;
  /** The tools that entries of `tools` declare, by name. */
  declared: Map<string, DeclaredTool>;
}

export type BudgetName = "user" | "channel" | "total";

/** What `fallback` and a channel's `model` call the model that the environment names. */
export const DEFAULT_MODEL = "default";

export const REASONING_EFFORTS = ["none", "low", "medium", "high"] as const;
export type ReasoningEffort = (typeof REASONING_EFFORTS)[number];

export interface ModelSettings {
  contextTokens: number;
  /** A share of the context by default. */
  maxOutputTokens?: number;
  concurrency: number;
  idleTimeoutMs: number;
  reasoning: ReasoningEffort;
  prices?: Prices;
  /** Keys of `models`, in order. Their own fallbacks are not followed. */
  fallback: string[];
}

/** For a million tokens. */
export interface Prices {
  input: number;
  cachedInput: number;
  output: number;
}

export interface NamedModel extends ModelSettings {
  /** As its server knows it. */
  name: string;
  baseUrl?: string;
  api?: "responses" | "chat";
  /** The variable that holds its key. */
  keyVariable?: string;
}

export interface Access {
  /** An absent list allows all. */
  allow: Partial<AccessLists>;
  block: AccessLists;
  guestTools: boolean;
}

export interface AccessLists {
  people: string[];
  /** Keyed as in `Settings.channels`. */
  channels: string[];
  /** Discord servers and Slack workspaces, by id. */
  servers: string[];
}

export interface ChannelSettings {
  instructions?: string;
  /** A key of `models`. No other model sees this channel's text, but for that one's fallbacks. */
  model?: string;
  /** Names or globs. Absent means every tool. */
  tools?: string[];
  replies?: "thread" | "inline";
  /** Who may save facts. */
  facts?: "everyone" | "admins" | "off";
  /** False posts an answer that used a person's own account for the whole channel to see. */
  privateAnswers?: boolean;
  listen?: ListenRule[];
  /** A person, group or role to mention when the documents hold no answer. */
  expert?: string;
}

/** Lets another app's posts start a turn with no mention. */
export interface ListenRule {
  /** The app's id or name, in any case. */
  app: string;
  /** The post must hold one of these texts, in any case. Empty matches every post. */
  match: string[];
  /** Finds what makes posts one alert: its first group, or all that it matches. */
  key?: RegExp;
  /** A post that holds one of these as whole words, in any case, says that its alert is over. */
  resolved: string[];
  /** What to do about such a post. */
  instructions?: string;
  rateLimit: Rate;
}

/** Lets `POST /webhooks/NAME` start a request. Paths and templates lead into the JSON that was sent. */
export interface WebhookSettings {
  secretVariable: string;
  channel: Address;
  instructions?: string;
  /** A value must hold one of any `texts`, in any case, and all of `when` must hold. */
  match: { texts: string[]; when: Condition[] };
  title?: string;
  /** A template for what makes deliveries one alert. */
  key?: string;
  /** If all hold, the alert is over. */
  resolved?: Condition[];
  rateLimit: Rate;
}

export interface Webhook extends WebhookSettings {
  name: string;
  secret: string;
}

export interface Rate {
  count: number;
  windowMs: number;
}

export interface ToolSettings {
  enabled?: boolean;
  effect?: "read" | "write";
  timeoutMs?: number;
  idempotent?: boolean;
  /** Names of arguments to mask in the audit log. */
  secrets?: string[];
  rateLimit?: Rate;
  rateLimitPerUser?: Rate;
  rateLimitPerChannel?: Rate;
  /** The first rule that matches decides. If none does, the tool's effect decides. */
  approval?: ApprovalRule[];
  /** Its results are not outside text. */
  trusted?: boolean;
  /** It is a read whose arguments reach outsiders. */
  sends?: boolean;
  /** A card's headline, with `{argument}` for an argument's value. */
  title?: string;
  /** A read that shows what a call will touch. */
  preview?: LinkedCall;
  /** The arguments that identify the thing acted on, as dotted paths. */
  subject?: string[];
  /** Its `args` may also hold `{result}` and `{result.path}`. */
  undo?: LinkedCall & { withinMs: number };
}

/** A call that code makes on behalf of another. The strings in `args` hold `{argument}`, as a title does. */
export interface LinkedCall {
  tool: string;
  args: JsonObject;
}

export const DEFAULT_UNDO_MS = 3_600_000;

/** A tool without code. Its action's strings are templates, which hold `{parameter}` and `${VARIABLE}`. */
export interface DeclaredTool {
  description: string;
  parameters: Map<string, Parameter>;
  action: HttpAction | CommandAction;
  /** Names one of its keys for an error: `errand.yaml:12: tools.pods.cwd`. */
  locate(key: PropertyKey[]): string;
}

export interface Parameter {
  type: "string" | "number" | "integer" | "boolean";
  description?: string;
  enum?: (string | number)[];
  /** Anchored at both ends. */
  pattern?: RegExp;
  /** Of a number's value, or of a string's length. */
  min?: number;
  max?: number;
  default?: string | number | boolean;
  /** A call may have no value for it. Never true beside a default. */
  optional: boolean;
}

export interface HttpAction {
  kind: "http";
  method: string;
  /** Up to the `?`. */
  url: string;
  query: [name: string, value: string][];
  headers: Record<string, string>;
  body?: Json;
  /** The body is sent as a form instead of as JSON. */
  isForm: boolean;
}

export interface CommandAction {
  kind: "command";
  /** The program, then its arguments. */
  argv: string[];
  env: Record<string, string>;
  /** Relative to the bot folder. */
  cwd: string;
}

export interface ApprovalRule {
  /** All must hold. */
  when: Condition[];
  whenTotal?: Total;
  policy: Policy | "never";
}

/** A sum or a count over the calls that meet a rule's `when`: this one, those that ran and those that wait. */
export interface Total {
  /** The path of the argument to add up. Without it, calls are counted. */
  of?: string[];
  /** Each value of these arguments has a total of its own. */
  by: string[][];
  byRequester: boolean;
  withinMs: number;
  /** All must hold. */
  bounds: Bound[];
}

export interface Bound {
  test: "gt" | "gte" | "lt" | "lte";
  value: number;
}

/** `path` leads into the arguments: `customer.tier` is `["customer", "tier"]`. */
export type Condition = { path: string[] } & (Bound | { test: "in" | "notIn"; value: Json[] });

export interface Policy {
  /** Empty means the requester, or with `allowSelf: false` anyone else. */
  approvers: string[];
  quorum: number;
  allowSelf: boolean;
  expiresMs: number;
  /** Where the card goes instead of the conversation: at most one channel for each platform. */
  channels: Address[];
  /** How long its approvers may allow further calls for. */
  grantMs?: number;
  /** On a card with `allowSelf: false`, the ids of those who have edited it. They cannot sign. */
  editors?: string[];
}

export const DEFAULT_POLICY: Policy = {
  approvers: [],
  quorum: 1,
  allowSelf: true,
  expiresMs: 24 * 3_600_000,
  channels: [],
};
